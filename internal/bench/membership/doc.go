// Package membership holds what the races on real processes and in virtual
// time share: the board on which views are compared with the truth, and the
// trials. The trials drive every side through one interface and cannot tell
// which side they are measuring.
package membership

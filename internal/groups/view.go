package groups

import (
	"hash/fnv"
	"slices"
)

// slots is how many shares a group's keys fall into. A slot is what changes hands.
// It and the hashes in this file are part of the protocol: every member must get the same.
const slots = 4096

func hashKey(key string) uint32 { return uint32(hash(key)) }
func slotOf(key string) uint16  { return uint16(hashKey(key) % slots) }

func hash(text string) uint64 {
	h := fnv.New64a()
	h.Write([]byte(text))
	return mix(h.Sum64())
}

// mix is the last step of SplitMix64, which lets every bit change every other.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// view is the reports of the live runs that have consumers, in order.
type view []*report

func viewOf(reports []*report) view {
	return slices.DeleteFunc(slices.Clone(reports), func(r *report) bool { return r.consumers() == 0 })
}

// id is 0 for an empty view.
func (v view) id() (id uint64) {
	for _, r := range v {
		id = mix(mix(id^hash(r.Run.Member)^uint64(r.Run.Nonce)) + r.Ticket)
	}
	return id
}

// unwitnessed reports whether all in the view are newcomers, who may not have heard of another like them.
func (v view) unwitnessed() bool {
	return len(v) > 0 && !slices.ContainsFunc(v, func(r *report) bool { return !r.Joining })
}

// elsewhere stands for the seat of a slot that is another member's.
const elsewhere = -1

// assign gives each slot to the seat that scores highest for it, so a seat that
// comes or goes moves only its own share. It returns the seats of one member.
func (v view) assign(member string) (seats [slots]int16) {
	allBenched := !slices.ContainsFunc(v, func(r *report) bool { return len(r.Seats) > 0 })
	var scores [slots]uint64
	for slot := range seats {
		seats[slot] = elsewhere
	}
	for _, r := range v {
		candidates := r.Seats
		if allBenched {
			candidates = r.Benched
		}
		for _, seat := range candidates {
			seed, winner := mix(hash(r.Run.Member)+uint64(seat)), int16(elsewhere)
			if r.Run.Member == member {
				winner = int16(seat)
			}
			for slot := range seats {
				if score := mix(seed + uint64(slot)); score > scores[slot] {
					scores[slot], seats[slot] = score, winner
				}
			}
		}
	}
	return seats
}

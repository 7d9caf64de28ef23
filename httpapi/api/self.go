package api

import "time"

// Self is the answer to GET /v1/self.
type Self struct {
	Name    string `json:"name"`
	Addr    string `json:"addr"`
	Cluster string `json:"cluster"`
	Version string `json:"version"`
	PID     int    `json:"pid"`
	// Started is when this run of the agent began.
	Started time.Time `json:"started"`

	// Socket, HTTP and DNS are where the agent listens, with ports of 0 resolved.
	Socket string `json:"socket"`
	HTTP   string `json:"http,omitempty"`
	DNS    string `json:"dns,omitempty"`
	Domain string `json:"domain"`
	// Keys has the fingerprints of the installed keys, that of the sealing key first.
	Keys []string `json:"keys"`

	Lamport     uint64 `json:"lamport"`
	Generation  uint64 `json:"generation"`
	Incarnation uint64 `json:"incarnation"`
	// Health is Lifeguard's local health score: 0 is best, 8 worst.
	Health        int    `json:"health"`
	BytesSent     uint64 `json:"bytes_sent"`
	BytesReceived uint64 `json:"bytes_received"`
	// Values sums up this agent's copy of the shared values.
	Values ValueCounts `json:"values"`
	// Problems holds one sentence for each thing that an operator should look at.
	Problems []string `json:"problems"`

	// Ready is false until the agent's view of the cluster is whole.
	Ready bool              `json:"ready"`
	Tags  map[string]string `json:"tags"`
	// Draining is set while the member keeps its instances out of answers.
	Draining    bool   `json:"draining"`
	DrainReason string `json:"drain_reason,omitempty"`
	// Members counts the known members by status.
	Members map[Status]int `json:"members"`
	// Groups has the consumer groups, by name.
	Groups []GroupLag `json:"groups"`
}

// GroupLag is what an agent's status says of a consumer group.
type GroupLag struct {
	Name string `json:"name"`
	Lag  uint64 `json:"lag"`
	// Consumers counts the instances on all live members.
	Consumers int `json:"consumers"`
}

// Drain is the body of PUT /v1/self/drain.
type Drain struct {
	Reason string `json:"reason,omitempty"`
}

// Drained is the answer to PUT /v1/self/drain.
type Drained struct {
	Reason string `json:"reason"`
	// LastInstanceOf names the services that are left with no healthy instance.
	LastInstanceOf []string `json:"last_instance_of"`
}

// Join is the body of POST /v1/self/join.
type Join struct {
	Seeds []string `json:"seeds"`
}

// Heartbeat is the optional body of POST /v1/self/services/{id}/heartbeat.
type Heartbeat struct {
	// Note becomes the check's output.
	Note string `json:"note,omitempty"`
}

package systemd

const (
	// ResolvedLink is the network link that swimd-resolved.service makes to carry the domain.
	ResolvedLink = "swimd0"
	// ResolvedStub is where systemd-resolved answers.
	ResolvedStub = "127.0.0.53:53"
)

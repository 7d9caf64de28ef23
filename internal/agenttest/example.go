package agenttest

// Build is Binary for an example, which has no test to fail.
func Build() (path string, _ error) { return build() }

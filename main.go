// Swimd is a gossip-membership sidecar. It finds the other members of its
// cluster, notices when they fail, and answers for their services over DNS and HTTP.
package main

import (
	"os"

	"github.com/swimd/swimd/internal/cli"
)

func main() {
	os.Exit(cli.Main(os.Args))
}

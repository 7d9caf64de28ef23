// Command hasty is the Serf agent with its probe and gossip timers multiplied
// by a factor, which the real program has no setting for. It takes the few
// flags of `serf agent` that the race uses, and logs and serves RPC as that does.
package main

import (
	"encoding/base64"
	"flag"
	"log"
	"net"
	"os"
	"time"

	"github.com/hashicorp/serf/cmd/serf/command/agent"
	"github.com/hashicorp/serf/serf"
)

func main() {
	factor := flag.Float64("factor", 1, "what to multiply the timers by")
	name := flag.String("node", "", "the member's name")
	bind := flag.String("bind", "", "the gossip address")
	key := flag.String("encrypt", "", "the key, in base64")
	tag := flag.String("tag", "", "one tag, as key=value")
	seed := flag.String("join", "", "a member to join")
	flag.Parse()

	conf := serf.DefaultConfig()
	conf.NodeName = *name
	conf.Tags = must(agent.UnmarshalTags([]string{*tag}))
	list := conf.MemberlistConfig
	list.BindAddr = *bind
	list.SecretKey = must(base64.StdEncoding.DecodeString(*key))
	for _, timer := range []*time.Duration{&list.ProbeInterval, &list.ProbeTimeout, &list.GossipInterval} {
		*timer = time.Duration(float64(*timer) * *factor)
	}

	defaults := agent.DefaultConfig()
	defaults.EnableCompression = true
	conf.ProtocolVersion = uint8(defaults.Protocol)
	logs := agent.LevelFilter()
	logs.Writer = os.Stdout
	a := must(agent.Create(defaults, conf, logs))
	if err := a.Start(); err != nil {
		log.Fatal(err)
	}
	agent.NewAgentIPC(a, "", must(net.Listen("tcp", defaults.RPCAddr)), logs, agent.NewLogWriter(512), false)
	if *seed != "" {
		must(a.Join([]string{*seed}, false))
	}
	<-a.ShutdownCh()
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

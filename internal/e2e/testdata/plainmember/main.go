// Plainmember is a small memberlist application, for the bridge to join.
//
//	plainmember NAME ADDRESS SEED KEY-FILE META-FILE
//
// SIGHUP makes it read both files again, and SIGINT makes it leave.
package main

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"log"
	"net/netip"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/hashicorp/memberlist"
)

type app struct{ metaFile string }

func (a app) NodeMeta(int) []byte           { return must(os.ReadFile(a.metaFile)) }
func (app) NotifyMsg([]byte)                {}
func (app) GetBroadcasts(int, int) [][]byte { return nil }
func (app) LocalState(bool) []byte          { return []byte("state that the bridge must skip") }
func (app) MergeRemoteState([]byte, bool)   {}
func (app) NotifyJoin(*memberlist.Node)     {}
func (app) NotifyUpdate(*memberlist.Node)   {}
func (app) NotifyLeave(n *memberlist.Node)  { fmt.Println("gone", n.Name) }

func main() {
	name, addr, seed, keyFile, delegate := os.Args[1], netip.MustParseAddrPort(os.Args[2]), os.Args[3], os.Args[4], app{os.Args[5]}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGHUP, syscall.SIGINT)

	conf := memberlist.DefaultLANConfig()
	conf.Name, conf.Label, conf.Delegate, conf.Events = name, "app", delegate, delegate
	conf.BindAddr, conf.BindPort = addr.Addr().String(), int(addr.Port())
	conf.DelegateProtocolMin, conf.DelegateProtocolVersion, conf.DelegateProtocolMax = 2, 3, 3
	conf.Keyring = must(memberlist.NewKeyring(nil, nil))
	readKeys(conf.Keyring, keyFile)
	list := must(memberlist.Create(conf))
	must(list.Join([]string{seed}))
	fmt.Println("joined", name)

	for <-signals == syscall.SIGHUP {
		readKeys(conf.Keyring, keyFile)
		check(list.UpdateNode(10 * time.Second))
		fmt.Println("reloaded")
	}
	check(list.Leave(10 * time.Second))
}

func readKeys(ring *memberlist.Keyring, path string) {
	var keys [][]byte
	for line := range strings.FieldsSeq(string(must(os.ReadFile(path)))) {
		keys = append(keys, must(base64.StdEncoding.DecodeString(line)))
		check(ring.AddKey(keys[len(keys)-1]))
	}
	check(ring.UseKey(keys[0]))
	for _, key := range slices.Clone(ring.GetKeys()) {
		if !slices.ContainsFunc(keys, func(kept []byte) bool { return bytes.Equal(kept, key) }) {
			check(ring.RemoveKey(key))
		}
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

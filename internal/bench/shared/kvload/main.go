// Command kvload reads or writes values on a cluster of swimd or of etcd, with the
// same code for both. Its arguments are the servers' Unix sockets. It prints how
// many requests it made, and how many nanoseconds they took.
package main

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"log"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"
)

var (
	isEtcd       = flag.Bool("etcd", false, "the servers are etcd's")
	goClient     = flag.Bool("go-client", false, "call swimd through its own Go client")
	linearizable = flag.Bool("linearizable", false, "have etcd confirm each read with a quorum")
	job          = flag.String("job", "", "fill, get, put, await (a server has all the keys) or admit (etcd's next member)")
	peer         = flag.String("peer", "", "the URL of the member to admit")
	clients      = flag.Int("clients", 1, "requests in flight")
	keys         = flag.Int("keys", 1, "how many keys there are")
	size         = flag.Int("size", 0, "bytes of a value")
	duration     = flag.Duration("for", time.Second, "how long to get or put")
)

// marker is written after a load. Both sides pass on one server's writes in order, so whoever has it has them all.
const marker = "marker"

// server is one member of a cluster.
type server interface {
	get(ctx context.Context, key string) ([]byte, error)
	put(ctx context.Context, key string, value []byte) error
	count(ctx context.Context) (int, error)
	// best fails unless this is the server that answers soonest.
	best(ctx context.Context) error
}

func main() {
	flag.Parse()
	debug.SetGCPercent(2000) // the client shares the machine with the servers
	ctx := context.Background()
	var servers []server
	for _, socket := range flag.Args() {
		servers = append(servers, connect(socket))
	}
	if *job == "await" {
		insist(func() error { return hasAll(ctx, servers[0]) })
		fmt.Println(0, 0)
		return
	}
	chosen, turn := servers[0], 0
	insist(func() error { chosen, turn = servers[turn%len(servers)], turn+1; return chosen.best(ctx) })
	start := time.Now()
	requests := run(ctx, chosen)
	if *job == "fill" || *job == "put" {
		awaitCopies(ctx, chosen, servers)
	}
	fmt.Println(requests, time.Since(start).Nanoseconds())
}

func run(ctx context.Context, s server) (requests int64) {
	names, values := make([]string, *keys), make([][]byte, *keys)
	for i := range names {
		names[i], values[i] = fmt.Sprint("config:", i), fmt.Appendf(nil, "%0*d", *size, i)
	}
	put, end := func(key int) error { return s.put(ctx, names[key], values[key]) }, time.Now().Add(*duration)
	inTime := func(int64) bool { return time.Now().Before(end) }
	switch *job {
	case "fill":
		return repeat(put, func(made int64) bool { return made < int64(*keys) })
	case "put":
		return repeat(put, inTime)
	case "get":
		return repeat(func(key int) error { return has(ctx, s, names[key], values[key]) }, inTime)
	case "admit":
		insist(func() error { return s.(etcd).admit(ctx, *peer) }) // refused until the cluster has been whole for a while
		return 0
	}
	log.Fatalf("there is no job %q", *job)
	return 0
}

// repeat has the clients go round the keys. Any error ends the program.
func repeat(request func(key int) error, more func(made int64) bool) int64 {
	var made atomic.Int64
	var all sync.WaitGroup
	for range *clients {
		all.Go(func() {
			for n := made.Add(1) - 1; more(n); n = made.Add(1) - 1 {
				if err := request(int(n) % *keys); err != nil {
					log.Fatal(err)
				}
			}
		})
	}
	all.Wait()
	return made.Load() - int64(*clients)
}

// awaitCopies keeps a side from being credited with writes that it has yet to pass on.
func awaitCopies(ctx context.Context, written server, servers []server) {
	value := []byte(time.Now().String())
	if err := written.put(ctx, marker, value); err != nil {
		log.Fatal(err)
	}
	for _, s := range servers {
		insist(func() error { return has(ctx, s, marker, value) })
	}
}

func has(ctx context.Context, s server, key string, want []byte) error {
	got, err := s.get(ctx, key)
	if err == nil && !bytes.Equal(got, want) {
		return fmt.Errorf("%s is %q, not %q", key, got, want)
	}
	return err
}

// hasAll looks for the marker first, since counting is work for etcd.
func hasAll(ctx context.Context, s server) error {
	if _, err := s.get(ctx, marker); err != nil {
		return err
	}
	count, err := s.count(ctx)
	if err == nil && count != *keys+1 {
		return fmt.Errorf("the server has %d keys of %d", count, *keys+1)
	}
	return err
}

// insist tries until it succeeds, or ends the program.
func insist(try func() error) {
	for start := time.Now(); ; time.Sleep(time.Millisecond + time.Since(start)/100) {
		if err := try(); err == nil {
			return
		} else if time.Since(start) > 2*time.Minute {
			log.Fatal("gave up waiting: ", err)
		}
	}
}

func connect(socket string) server {
	switch {
	case *isEtcd:
		return connectEtcd(socket)
	case *goClient:
		return connectSwimd(socket)
	}
	return connectLean(socket)
}

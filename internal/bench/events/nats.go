//go:build linux

package events

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/swimd/swimd/internal/bench/race"
	"github.com/swimd/swimd/internal/testbed"
	"github.com/swimd/swimd/internal/testbed/fleet"
)

// sustainNATS loads one stream with three replicas in files, at the server's defaults.
func (b *bench) sustainNATS(ctx context.Context) (float64, error) {
	b.Log.Print("sustained load on NATS")
	network, err := testbed.New(replicas)
	if err != nil {
		return race.None, err
	}
	defer network.Close()
	ctx, cancel := context.WithTimeout(ctx, b.load+time.Minute)
	defer cancel()
	if err := b.startNATS(network.Hosts); err != nil {
		return race.None, err
	}
	publisher, err := askNATS(ctx, network.Hosts[0], "STREAM.CREATE.load", `{"name":"load","subjects":["load"],"storage":"file","num_replicas":3}`)
	if err != nil {
		return race.None, err
	}
	p := pipeline{publish: publisher.publish}
	for _, host := range network.Hosts {
		consumer := fmt.Sprintf(`{"stream_name":"load","config":{"deliver_subject":"to.%s","ack_policy":"none","mem_storage":true,"num_replicas":1}}`, host.Addr)
		subscriber, err := askNATS(ctx, host, "CONSUMER.CREATE.load", consumer)
		if err != nil {
			return race.None, err
		}
		p.subscribers = append(p.subscribers, func() (int64, error) {
			body, err := subscriber.next()
			if err != nil || len(body) != payloadSize {
				return 0, cmp.Or(err, fmt.Errorf("NATS delivered %q", body))
			}
			return numberOf(body), nil
		})
	}
	return p.rate(b.load, cancel)
}

func (b *bench) startNATS(hosts []*testbed.Host) error {
	// Debian has it outside an ordinary PATH.
	binary, err := exec.LookPath("nats-server")
	if err != nil {
		binary = "/usr/sbin/nats-server"
	}
	var routes []string
	for _, host := range hosts {
		routes = append(routes, fmt.Sprintf("nats://%s:6222", host.Addr))
	}
	for i, host := range hosts {
		if _, err := host.Start(exec.Command(binary, "--jetstream", "--store_dir", filepath.Join(b.Dir, "nats", name(i)), "--name", name(i),
			"--cluster_name", "bench", "--cluster", routes[i], "--routes", strings.Join(routes, ","))); err != nil {
			return fmt.Errorf("%w; install the package nats-server", err)
		}
	}
	return nil
}

// natsConn speaks the little of NATS's text protocol that the race needs. It is for one goroutine.
type natsConn struct {
	*bufio.ReadWriter
	inbox          string
	unacknowledged int
	body           []byte
}

// askNATS makes a request of JetStream until the cluster is ready to grant it.
// A consumer's connection then gets whatever is sent to "to." and the host's address.
func askNATS(ctx context.Context, host *testbed.Host, api, request string) (c *natsConn, _ error) {
	err := fleet.Await(ctx, func() error {
		var conn net.Conn
		if err := host.Do(func() (err error) { conn, err = net.Dial("tcp", "127.0.0.1:4222"); return err }); err != nil {
			return err
		}
		context.AfterFunc(ctx, func() { conn.Close() })
		c = &natsConn{ReadWriter: bufio.NewReadWriter(bufio.NewReaderSize(conn, 64<<10), bufio.NewWriterSize(conn, 32<<10))}
		c.inbox = rand.Text()[:8]
		fmt.Fprintf(c, "CONNECT {\"verbose\":false}\r\nSUB %s 1\r\n", c.inbox)
		if strings.HasPrefix(api, "CONSUMER") {
			fmt.Fprintf(c, "SUB to.%s 2\r\n", host.Addr)
		}
		fmt.Fprintf(c, "PUB $JS.API.%s %s %d\r\n%s\r\n", api, c.inbox, len(request), request)
		err := cmp.Or(conn.SetReadDeadline(time.Now().Add(2*time.Second)), c.Flush(), c.acknowledged(), conn.SetReadDeadline(time.Time{}))
		if err != nil {
			conn.Close()
		}
		return err
	})
	return c, err
}

// next returns the body of the next message, which holds until the one after.
func (c *natsConn) next() ([]byte, error) {
	for {
		line, err := c.ReadSlice('\n')
		switch {
		case err != nil:
			return nil, err
		case bytes.HasPrefix(line, []byte("MSG ")):
			size, err := strconv.Atoi(string(line[bytes.LastIndexByte(line, ' ')+1 : len(line)-2]))
			if err != nil {
				return nil, err
			}
			c.body = append(c.body[:0], make([]byte, size+2)...)
			_, err = io.ReadFull(c, c.body)
			return c.body[:size], err
		case bytes.HasPrefix(line, []byte("PING")):
			fmt.Fprint(c, "PONG\r\n")
			c.Flush()
		case bytes.HasPrefix(line, []byte("-ERR")):
			return nil, fmt.Errorf("NATS says %s", line)
		}
	}
}

func (c *natsConn) acknowledged() error {
	body, err := c.next()
	if err == nil && bytes.Contains(body, []byte(`"error"`)) {
		return fmt.Errorf("NATS says %s", body)
	}
	return err
}

// publish keeps up to inFlight events unacknowledged, and refills the window a quarter at a time.
func (c *natsConn) publish(first int64, count int) error {
	header := fmt.Sprintf("PUB load %s %d\r\n", c.inbox, payloadSize)
	for i := range int64(count) {
		if c.unacknowledged == inFlight {
			if err := c.Flush(); err != nil {
				return err
			}
			for ; c.unacknowledged > inFlight*3/4; c.unacknowledged-- {
				if err := c.acknowledged(); err != nil {
					return err
				}
			}
		}
		c.body = append(appendPayload(append(c.body[:0], header...), first+i), "\r\n"...)
		_, _ = c.Write(c.body) // Flush reports its error
		c.unacknowledged++
	}
	return c.Flush()
}

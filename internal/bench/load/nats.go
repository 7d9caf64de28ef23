//go:build linux

package load

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/swimd/swimd/internal/testbed"
	"github.com/swimd/swimd/internal/testbed/fleet"
)

// FindNATS returns the path of nats-server.
func FindNATS() (string, error) {
	for _, name := range []string{"nats-server", "/usr/sbin/nats-server"} { // Debian has it outside an ordinary PATH
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", errors.New("nats-server is not in PATH or /usr/sbin: install the package nats-server")
}

// StartNATS runs a JetStream cluster at its defaults, a server to a host, with its files under dir.
func StartNATS(hosts []*testbed.Host, dir string) (servers []*testbed.Process, _ error) {
	binary, err := FindNATS()
	if err != nil {
		return nil, err
	}
	var routes []string
	for _, host := range hosts {
		routes = append(routes, fmt.Sprintf("nats://%s:6222", host.Addr))
	}
	for i, host := range hosts {
		name := fmt.Sprint("m", i)
		server, err := host.Start(exec.Command(binary, "--jetstream", "--store_dir", filepath.Join(dir, name), "--name", name,
			"--cluster_name", "bench", "--cluster", routes[i], "--routes", strings.Join(routes, ",")))
		if err != nil {
			return nil, err
		}
		servers = append(servers, server)
	}
	return servers, nil
}

// NATSConn speaks the little of NATS's text protocol that the races need. It is for one goroutine.
type NATSConn struct {
	io.Closer
	in             *bufio.Reader
	out            *bufio.Writer
	inbox          string
	unacknowledged int
	// reply and body are those of the last message.
	reply, body []byte
}

// CreateStream makes the stream of Topic, with three replicas in files, and returns a connection to publish on.
func CreateStream(ctx context.Context, host *testbed.Host) (*NATSConn, error) {
	return AskNATS(ctx, host, "STREAM.CREATE."+Topic, fmt.Sprintf(`{"name":%q,"subjects":[%[1]q],"storage":"file","num_replicas":3}`, Topic))
}

// AskNATS makes a request of JetStream until the cluster is ready to grant it. The connection ends with ctx.
func AskNATS(ctx context.Context, host *testbed.Host, api, request string) (c *NATSConn, _ error) {
	err := fleet.Await(ctx, func() error {
		var conn net.Conn
		if err := host.Do(func() (err error) { conn, err = net.Dial("tcp", "127.0.0.1:4222"); return err }); err != nil {
			return err
		}
		context.AfterFunc(ctx, func() { conn.Close() })
		c = &NATSConn{Closer: conn, out: bufio.NewWriterSize(conn, 32<<10), inbox: rand.Text()[:8]}
		c.in = bufio.NewReaderSize(flushFirst{conn, c.out}, 64<<10)
		fmt.Fprintf(c.out, "CONNECT {\"verbose\":false}\r\nSUB %s 1\r\n", c.inbox)
		err := conn.SetReadDeadline(time.Now().Add(2 * time.Second))
		if err == nil {
			_, err = c.Ask(api, request)
		}
		if err = cmp.Or(err, conn.SetReadDeadline(time.Time{})); err != nil {
			conn.Close()
		}
		return err
	})
	return c, err
}

// flushFirst sends what has been written before it waits for more, so acks go in batches and are never held up.
type flushFirst struct {
	in  io.Reader
	out *bufio.Writer
}

func (f flushFirst) Read(p []byte) (int, error) {
	if err := f.out.Flush(); err != nil {
		return 0, err
	}
	return f.in.Read(p)
}

// Ask makes one request of JetStream, on a connection that expects nothing else.
func (c *NATSConn) Ask(api, request string) ([]byte, error) {
	fmt.Fprintf(c.out, "PUB $JS.API.%s %s %d\r\n%s\r\n", api, c.inbox, len(request), request)
	return c.answer()
}

// Subscribe takes a subject, and after a space any queue group.
func (c *NATSConn) Subscribe(subject string) error {
	fmt.Fprintf(c.out, "SUB %s 2\r\n", subject)
	return c.out.Flush()
}

// Next returns the body of the next message, which holds until the one after.
func (c *NATSConn) Next() ([]byte, error) {
	for {
		line, err := c.in.ReadSlice('\n')
		switch {
		case err != nil:
			return nil, err
		case bytes.HasPrefix(line, []byte("MSG ")):
			last := bytes.LastIndexByte(line, ' ')
			size, err := strconv.Atoi(string(line[last+1 : len(line)-2]))
			if err != nil {
				return nil, err
			}
			c.reply = append(c.reply[:0], line[bytes.LastIndexByte(line[:last], ' ')+1:last]...)
			c.body = append(c.body[:0], make([]byte, size+2)...)
			_, err = io.ReadFull(c.in, c.body)
			return c.body[:size], err
		case bytes.HasPrefix(line, []byte("PING")):
			fmt.Fprint(c.out, "PONG\r\n")
		case bytes.HasPrefix(line, []byte("-ERR")):
			return nil, fmt.Errorf("NATS says %s", line)
		}
	}
}

// Ack acknowledges the last message, and asks for no answer.
func (c *NATSConn) Ack() { fmt.Fprintf(c.out, "PUB %s 0\r\n\r\n", c.reply) }

func (c *NATSConn) answer() ([]byte, error) {
	body, err := c.Next()
	if err == nil && bytes.Contains(body, []byte(`"error"`)) {
		return nil, fmt.Errorf("NATS says %s", body)
	}
	return body, err
}

// Publish keeps up to InFlight events unacknowledged, and refills the window a quarter at a time.
func (c *NATSConn) Publish(first int64, count int) error {
	header := fmt.Sprintf("PUB %s %s %d\r\n", Topic, c.inbox, PayloadSize)
	for i := range int64(count) {
		if c.unacknowledged == InFlight {
			if err := c.AwaitAcks(InFlight * 3 / 4); err != nil {
				return err
			}
		}
		c.body = append(AppendPayload(append(c.body[:0], header...), first+i), "\r\n"...)
		_, _ = c.out.Write(c.body) // Flush reports its error
		c.unacknowledged++
	}
	return c.out.Flush()
}

// AwaitAcks returns once no more than this many published events are unacknowledged.
func (c *NATSConn) AwaitAcks(left int) error {
	err := c.out.Flush()
	for ; c.unacknowledged > left && err == nil; c.unacknowledged-- {
		_, err = c.answer()
	}
	return err
}

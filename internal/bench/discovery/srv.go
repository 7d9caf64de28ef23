//go:build linux

package discovery

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"
	"unicode"

	"github.com/miekg/dns"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/bench/race"
	"github.com/swimd/swimd/internal/testbed"
	"github.com/swimd/swimd/internal/testbed/fleet"
)

const (
	agentDNSPort, bareDNSPort, dnsmasqPort = 7953, 7954, 7955

	copies        = 3 // instances of each service
	smallServices = 100
	memberLimit   = 1000 // instances on one member
	changeRate    = 100  // a second
)

// startCatalog starts a fleet that serves this many services. Its first agent,
// which is the one to be asked, and its last have no instance.
func (b *bench) startCatalog(services int) (*fleet.Fleet, error) {
	each := min(services, memberLimit)
	providers := copies * services / each
	f, err := b.startFleet(providers+2, onServerCore...)
	if err != nil {
		return nil, err
	}
	for i, a := range f.Agents[1 : 1+providers] {
		err = errors.Join(err, a.Serve(instances(i/copies*each, each)))
	}
	if err = errors.Join(err, f.AwaitInstances(b.ctx, copies*services)); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

func (b *bench) srv() ([]race.Row, error) {
	f, err := b.startCatalog(smallServices)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	questions, err := b.writeQuestions(smallServices, false)
	if err != nil {
		return nil, err
	}
	bare, err := b.startBareDNS(f)
	if err != nil {
		return nil, err
	}
	dnsmasq, err := b.startDnsmasq(f)
	if err != nil {
		return nil, err
	}
	costs, err := b.compare(
		dnsperf(f, f.Agents[0].Process, agentDNSPort, questions),
		dnsperf(f, bare, bareDNSPort, questions),
		dnsperf(f, dnsmasq, dnsmasqPort, questions),
	)
	if err != nil {
		return nil, err
	}
	ours := costs[swimdSide].cpuEach
	return []race.Row{
		{Name: "SRV over 100 services of 3 instances: CPU a query", Unit: race.Seconds,
			Values: versus(ours, bareSide, costs[bareSide].cpuEach), RatioSuffix: ofBare, Target: race.Share(1.15)},
		{Name: "the same, beside dnsmasq", Unit: race.Seconds, Headline: "CPU for an SRV query",
			Values: versus(ours, dnsmasqSide, costs[dnsmasqSide].cpuEach), Against: dnsmasqSide, Target: race.Times(1)},
		{Name: "the same: queries answered, which the client also limits", Unit: race.PerSecond, Against: dnsmasqSide,
			Values: []float64{costs[swimdSide].perSecond, costs[bareSide].perSecond, costs[dnsmasqSide].perSecond}},
	}, nil
}

// busySRV keeps the changes going during both sides' rounds: their gossip slows
// the client, and a slower client makes for smaller and dearer batches.
func (b *bench) busySRV() ([]race.Row, error) {
	services := race.Pick(b.Env, 10*memberLimit, memberLimit)
	large, err := b.startCatalog(services)
	if err != nil {
		return nil, err
	}
	defer large.Close()
	small, err := b.startCatalog(smallServices)
	if err != nil {
		return nil, err
	}
	defer small.Close()
	mixed, err1 := b.writeQuestions(services, true)
	plain, err2 := b.writeQuestions(smallServices, false)
	if err := errors.Join(err1, err2); err != nil {
		return nil, err
	}

	stop := b.keepChanging(large.Agents[len(large.Agents)-1], services)
	costs, err := b.compare(
		dnsperf(large, large.Agents[0].Process, agentDNSPort, mixed, "-E", "10:0123456789abcdef"),
		dnsperf(small, small.Agents[0].Process, agentDNSPort, plain),
	)
	rate, changeErr := stop()
	if err := errors.Join(err, changeErr); err != nil {
		return nil, err
	}
	return []race.Row{{
		Name: fmt.Sprintf("SRV over %d services, in mixed case, with cookies and %.0f changes a second: CPU a query", services, rate),
		Unit: race.Seconds, Values: versus(costs[0].cpuEach, smallSide, costs[1].cpuEach), Against: smallSide, RatioSuffix: ofSmall, Target: race.Share(1.3),
	}}, nil
}

// keepChanging moves one instance from service to service until it is stopped,
// and then returns the rate that it kept up.
func (b *bench) keepChanging(a *fleet.Agent, services int) (stop func() (float64, error)) {
	ctx, cancel := context.WithCancel(b.ctx)
	start, changes, done := time.Now(), 0, make(chan error)
	go func() {
		var err error
		for ; err == nil && pace(ctx, start, changes) == nil; changes++ {
			_, err = a.Register(b.ctx, "spare", api.Registration{Name: serviceName(rand.N(services)), Port: 8080})
		}
		done <- err
	}()
	return func() (float64, error) {
		cancel()
		err := <-done
		return float64(changes) / time.Since(start).Seconds(), err
	}
}

func srvName(service int) string { return "_" + serviceName(service) + "._tcp.swim.internal." }

// writeQuestions writes dnsperf's input: each service ten times, in a random order.
func (b *bench) writeQuestions(services int, mixedCase bool) (string, error) {
	var text []byte
	for _, i := range rand.Perm(10 * services) {
		for _, c := range srvName(i % services) {
			if mixedCase && rand.N(2) == 0 {
				c = unicode.ToUpper(c)
			}
			text = append(text, byte(c))
		}
		text = append(text, " SRV\n"...)
	}
	return b.writeFile(fmt.Sprint("questions-", services), text)
}

func dnsperf(f *fleet.Fleet, server *testbed.Process, port int, questions string, options ...string) load {
	return load{
		host: f.Agents[0].Host, server: server,
		command: append([]string{
			"dnsperf", "-s", "127.0.0.1", "-p", fmt.Sprint(port), "-d", questions, "-q", "100", "-l", fmt.Sprint(roundLength.Seconds()),
		}, options...),
		answered: func(output string) (int, error) {
			return number(`Response codes: +NOERROR (\d+) \(100.00%\)\n`, output)
		},
	}
}

func (b *bench) startBareDNS(f *fleet.Fleet) (*testbed.Process, error) {
	answer, err := b.awaitAnswer(f, agentDNSPort)
	if err != nil {
		return nil, err
	}
	file, err := b.writeFile("answer", answer)
	if err != nil {
		return nil, err
	}
	return b.startDNSServer(f, bareDNSPort, b.bare, "dns", fmt.Sprint("127.0.0.1:", bareDNSPort), file)
}

// startDnsmasq gives dnsmasq the small catalog's records.
func (b *bench) startDnsmasq(f *fleet.Fleet) (*testbed.Process, error) {
	config := fmt.Appendf(nil, "port=%d\nlisten-address=127.0.0.1\nbind-interfaces\nno-resolv\nno-hosts\n", dnsmasqPort)
	for _, a := range f.Agents[1 : 1+copies] {
		target := a.Name + ".node.swim.internal"
		config = fmt.Appendf(config, "host-record=%s,%s\n", target, a.Host.Addr)
		for service := range smallServices {
			config = fmt.Appendf(config, "srv-host=%s,%s,8080,0,25600\n", srvName(service), target)
		}
	}
	file, err := b.writeFile("dnsmasq.conf", config)
	if err != nil {
		return nil, err
	}
	return b.startDNSServer(f, dnsmasqPort, "dnsmasq", "--conf-file="+file, "--keep-in-foreground", "--pid-file=", "--user=root", "--log-facility=/dev/null")
}

func (b *bench) startDNSServer(f *fleet.Fleet, port int, line ...string) (*testbed.Process, error) {
	server, err := startServer(f, line...)
	if err == nil {
		_, err = b.awaitAnswer(f, port)
	}
	return server, err
}

// awaitAnswer returns a server's answer for the first service, once that has every instance and address.
func (b *bench) awaitAnswer(f *fleet.Fleet, port int) (raw []byte, err error) {
	r, err := newResolver(f.Agents[0], port)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	err = fleet.Await(b.ctx, func() error {
		var reply dns.Msg
		if raw, reply, err = r.srv(0); err == nil && (len(reply.Answer) != copies || len(reply.Extra) != copies) {
			return fmt.Errorf("port %d answers %v", port, &reply)
		}
		return err
	})
	return raw, err
}

// resolver asks a DNS server on an agent's loopback.
type resolver struct{ dns.Conn }

func newResolver(a *fleet.Agent, port int) (*resolver, error) {
	conn, err := a.Dial("udp", fmt.Sprint("127.0.0.1:", port))
	return &resolver{dns.Conn{Conn: conn}}, err
}

func (r *resolver) srv(service int) (raw []byte, reply dns.Msg, err error) {
	err = errors.Join(r.SetDeadline(time.Now().Add(5*time.Second)), r.WriteMsg(new(dns.Msg).SetQuestion(srvName(service), dns.TypeSRV)))
	if err == nil {
		raw, err = r.ReadMsgHeader(nil)
	}
	if err == nil {
		err = reply.Unpack(raw)
	}
	return raw, reply, err
}

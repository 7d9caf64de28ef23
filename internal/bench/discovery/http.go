//go:build linux

package discovery

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"

	"github.com/swimd/swimd/internal/bench/race"
	"github.com/swimd/swimd/internal/testbed"
	"github.com/swimd/swimd/internal/testbed/fleet"
)

const agentHTTP, bareHTTP = "127.0.0.1:7951", "127.0.0.1:7952"

func (b *bench) http() ([]race.Row, error) {
	f, err := b.startCatalog(smallServices)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	body, err := b.awaitBody(f, agentHTTP)
	if err != nil {
		return nil, err
	}
	file, err := b.writeFile("body", body)
	if err != nil {
		return nil, err
	}
	bare, err := startServer(f, b.bare, "http", bareHTTP, file)
	if err != nil {
		return nil, err
	}
	if _, err := b.awaitBody(f, bareHTTP); err != nil {
		return nil, err
	}
	costs, err := b.compare(wrk(f, f.Agents[0].Process, agentHTTP), wrk(f, bare, bareHTTP))
	if err != nil {
		return nil, err
	}
	return []race.Row{{
		Name: "`GET /v1/services/{name}`: CPU a request", Unit: race.Seconds,
		Values: []float64{costs[swimdSide].cpuEach, costs[bareSide].cpuEach}, RatioSuffix: ofBare, Target: race.Share(1.5),
	}}, nil
}

func lookupURL(addr string) string { return "http://" + addr + "/v1/services/" + serviceName(0) }

func (b *bench) awaitBody(f *fleet.Fleet, addr string) (body []byte, err error) {
	client := http.Client{Transport: &http.Transport{
		DisableKeepAlives: true,
		DialContext: func(_ context.Context, network, addr string) (net.Conn, error) {
			return f.Agents[0].Dial(network, addr)
		},
	}}
	err = fleet.Await(b.ctx, func() error {
		response, err := client.Get(lookupURL(addr))
		if err != nil {
			return err
		}
		defer response.Body.Close()
		body, err = io.ReadAll(response.Body)
		return err
	})
	return body, err
}

func wrk(f *fleet.Fleet, server *testbed.Process, addr string) load {
	return load{
		host: f.Agents[0].Host, server: server,
		command: []string{"wrk", "-t", "1", "-c", "32", "-d", fmt.Sprint(roundLength), lookupURL(addr)},
		answered: func(output string) (int, error) {
			if strings.Contains(output, "Non-2xx") || strings.Contains(output, "Socket errors") {
				return 0, errors.New("some requests failed")
			}
			return number(`(\d+) requests in`, output)
		},
	}
}

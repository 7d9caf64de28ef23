package main

import (
	"context"
	"fmt"
	"net"

	"github.com/valyala/fasthttp"
)

// lean is swimd through the fastest HTTP client for Go, as etcd is through its bare
// stubs. Go's own spends more on a request than the agent does, on the same two cores.
type lean struct {
	swimd
	http *fasthttp.HostClient
}

func connectLean(socket string) lean {
	dial := func(string) (net.Conn, error) { return net.Dial("unix", socket) }
	return lean{connectSwimd(socket), &fasthttp.HostClient{Addr: "localhost", Dial: dial}}
}

func (l lean) get(_ context.Context, key string) ([]byte, error) {
	return l.request(fasthttp.MethodGet, key, nil)
}

func (l lean) put(_ context.Context, key string, value []byte) error {
	_, err := l.request(fasthttp.MethodPut, key, value)
	return err
}

func (l lean) request(method, key string, body []byte) ([]byte, error) {
	req, resp := fasthttp.AcquireRequest(), fasthttp.AcquireResponse()
	defer fasthttp.ReleaseRequest(req)
	defer fasthttp.ReleaseResponse(resp)
	req.Header.SetMethod(method)
	req.SetRequestURI("http://localhost/v1/kv/" + key)
	req.SetBodyRaw(body)
	if err := l.http.Do(req, resp); err != nil {
		return nil, err
	}
	if resp.StatusCode() != fasthttp.StatusOK {
		return nil, fmt.Errorf("status %d: %s", resp.StatusCode(), resp.Body())
	}
	return append([]byte(nil), resp.Body()...), nil
}

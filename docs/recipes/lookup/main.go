// Command lookup prints the healthy instances of the service "web", by asking
// the local agent with nothing but Go's own resolver.
package main

import (
	"context"
	"fmt"
	"log"
	"net"
)

func main() {
	resolver := &net.Resolver{
		PreferGo: true,
		Dial: func(ctx context.Context, network, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, "127.0.0.1:7953")
		},
	}
	ctx := context.Background()
	_, records, err := resolver.LookupSRV(ctx, "web", "tcp", "swim.internal.")
	if err != nil {
		log.Fatal(err)
	}
	for _, srv := range records {
		addrs, err := resolver.LookupHost(ctx, srv.Target)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(net.JoinHostPort(addrs[0], fmt.Sprint(srv.Port)))
	}
}

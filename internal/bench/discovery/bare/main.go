// Command bare is the least that Go can do to answer: one fixed DNS reply, with
// batched reads and writes, or one fixed HTTP body. It prints its process id.
//
//	bare dns|http ADDRESS FILE
package main

import (
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"slices"
	"strconv"

	"golang.org/x/net/ipv4"
)

func main() {
	if len(os.Args) != 4 {
		log.Fatal("usage: bare dns|http ADDRESS FILE")
	}
	answer, err := os.ReadFile(os.Args[3])
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(os.Getpid())
	if os.Args[1] == "dns" {
		log.Fatal(serveDNS(os.Args[2], answer))
	}
	log.Fatal(serveHTTP(os.Args[2], answer))
}

func serveDNS(addr string, answer []byte) error {
	conn, err := net.ListenPacket("udp", addr)
	if err != nil {
		return err
	}
	const batchSize, idSize = 32, 2
	queries, replies := make([]ipv4.Message, batchSize), make([]ipv4.Message, batchSize)
	for i := range batchSize {
		queries[i].Buffers, replies[i].Buffers = [][]byte{make([]byte, 512)}, [][]byte{slices.Clone(answer)}
	}
	batches := ipv4.NewPacketConn(conn)
	for {
		n, err := batches.ReadBatch(queries, 0)
		if err != nil {
			return err
		}
		for i := range n {
			copy(replies[i].Buffers[0], queries[i].Buffers[0][:idSize])
			replies[i].Addr = queries[i].Addr
		}
		if _, err := batches.WriteBatch(replies[:n], 0); err != nil {
			return err
		}
	}
}

func serveHTTP(addr string, body []byte) error {
	kind, length := []string{"application/json"}, []string{strconv.Itoa(len(body))}
	return http.ListenAndServe(addr, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header()["Content-Type"], w.Header()["Content-Length"] = kind, length
		_, _ = w.Write(body)
	}))
}

package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials/insecure"
)

// etcd is called through its own gRPC stubs, without the retries and logging that clientv3
// puts around them. One connection carries all requests, so that they share system calls.
type etcd struct {
	conn *grpc.ClientConn
	kv   pb.KVClient
}

func connectEtcd(socket string) etcd {
	const redial = 5 * time.Millisecond // gRPC's own second would be charged to a member that is starting
	conn, err := grpc.NewClient("unix://"+socket, grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: backoff.Config{BaseDelay: redial, MaxDelay: redial}, MinConnectTimeout: time.Minute}))
	if err != nil {
		log.Fatal(err)
	}
	return etcd{conn, pb.NewKVClient(conn)}
}

func (e etcd) get(ctx context.Context, key string) ([]byte, error) {
	answer, err := e.kv.Range(ctx, &pb.RangeRequest{Key: []byte(key), Serializable: !*linearizable})
	if err != nil {
		return nil, err
	}
	if len(answer.Kvs) == 0 {
		return nil, fmt.Errorf("there is no key %s", key)
	}
	return answer.Kvs[0].Value, nil
}

func (e etcd) put(ctx context.Context, key string, value []byte) error {
	_, err := e.kv.Put(ctx, &pb.PutRequest{Key: []byte(key), Value: value})
	return err
}

func (e etcd) count(ctx context.Context) (int, error) {
	answer, err := e.kv.Range(ctx, &pb.RangeRequest{Key: []byte{0}, RangeEnd: []byte{0}, CountOnly: true, Serializable: true})
	return int(answer.GetCount()), err
}

// best takes the leader, to which the others would forward.
func (e etcd) best(ctx context.Context) error {
	status, err := pb.NewMaintenanceClient(e.conn).Status(ctx, &pb.StatusRequest{})
	if err == nil && status.Leader != status.Header.MemberId {
		return errors.New("etcd has no leader")
	}
	return err
}

func (e etcd) admit(ctx context.Context, peerURL string) error {
	_, err := pb.NewClusterClient(e.conn).MemberAdd(ctx, &pb.MemberAddRequest{PeerURLs: []string{peerURL}})
	return err
}

package httpapi

import (
	"container/list"
	"net"
	"testing"
	"testing/synctest"
	"time"
)

func TestTheOldestUnreadAnswerMakesWayAndASharedOneCountsOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		u := unread{limit: 25, sharers: map[piece]int{}}
		var places []*list.Element
		begin := func(data []byte) net.Conn {
			conn, _ := net.Pipe()
			places = append(places, u.begin(conn, data))
			synctest.Wait()
			return conn
		}
		isOpen := func(conn net.Conn) bool { return conn.SetDeadline(time.Time{}) == nil }
		first, shared := begin(make([]byte, 10)), make([]byte, 10)
		second := begin(shared)
		for range 2 * sparedWrites {
			begin(shared)
		}
		if !isOpen(first) {
			t.Error("a caller was disconnected within the limit")
		}
		if begin(make([]byte, 10)); isOpen(first) || !isOpen(second) {
			t.Errorf("past the limit, the first is open: %t, and the second: %t", isOpen(first), isOpen(second))
		}
		for _, place := range places {
			u.end(place)
		}
		if u.bytes != 0 || len(u.sharers) != 0 {
			t.Errorf("%d bytes are still counted", u.bytes)
		}
	})
}

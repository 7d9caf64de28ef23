package transport

import (
	"context"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"net/netip"
	"time"
)

// A question is a call in one datagram each way, which spares both ends a TLS
// handshake. It is an echo whose padding starts with a length and a message,
// so a release that knows no questions ignores it.
const (
	messageHeader = echoHeader + 2
	// answerRoom is the least that a question is padded to, since its answer may be no larger.
	answerRoom   = 256
	questionWait = 500 * time.Millisecond
)

// ErrUnanswered means that a question or its answer was lost, ignored or too large. A call may still succeed.
var ErrUnanswered = errors.New("it does not answer a datagram")

// AnswerQuestions sets what answers questions. It must be called before Start.
// The function must not block. It must change nothing, since a datagram can be replayed.
func (t *Transport) AnswerQuestions(answer Answerer) { t.answerQuestion = answer }

// Ask sends a short request once, and waits briefly for the reply.
func (t *Transport) Ask(ctx context.Context, addr netip.AddrPort, request []byte) (reply []byte, _ error) {
	// The mark is what keeps an old answer, replayed, from passing for this one's.
	mark, answered := rand.Uint64(), make(chan []byte, 1)
	t.questions.Store(mark, answered)
	defer t.questions.Delete(mark)
	t.sendMessage(addr, echoQuestion, mark, request, answerRoom)
	select {
	case reply = <-answered:
	case <-time.After(questionWait):
	case <-ctx.Done():
	}
	if len(reply) == 0 {
		return nil, ErrUnanswered
	}
	return reply, nil
}

func (t *Transport) sendMessage(to netip.AddrPort, kind byte, mark uint64, message []byte, room int) {
	rest := make([]byte, 2+max(len(message), room))
	binary.BigEndian.PutUint16(rest, uint16(len(message)))
	copy(rest[2:], message)
	t.sealEcho(to, kind, mark, rest)
}

func (t *Transport) receiveMessage(from netip.AddrPort, kind byte, mark uint64, plain []byte) {
	if len(plain) < messageHeader {
		return
	}
	size, room := int(binary.BigEndian.Uint16(plain[echoHeader:])), plain[messageHeader:]
	switch {
	case size > len(room):
	case kind == echoAnswer:
		if answered, waiting := t.questions.LoadAndDelete(mark); waiting {
			answered.(chan []byte) <- room[:size]
		}
	case t.answerQuestion != nil:
		reply := t.answerQuestion(t.ctx, room[:size])
		if len(reply) > len(room) {
			reply = nil // which saves the asker its wait
		}
		t.sendMessage(from, echoAnswer, mark, reply, 0)
	}
}

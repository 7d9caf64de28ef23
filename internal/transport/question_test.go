package transport

import (
	"bytes"
	"errors"
	"testing"
)

func TestAQuestionIsAnsweredOnlyUnderTheKeyAndWithinItsOwnSize(t *testing.T) {
	key := bytes.Repeat([]byte{1}, 32)
	asker, member, stranger := newEnd(t, key), newEnd(t, key), newEnd(t, bytes.Repeat([]byte{2}, 32))
	var reply []byte
	for try := 0; try < 60 && reply == nil; try++ { // on a busy machine an answer may come too late
		reply, _ = asker.Ask(t.Context(), member.addr, []byte("hi"))
	}
	if string(reply) != "hihi" {
		t.Errorf("the answer is %q", reply)
	}
	if reply, err := asker.Ask(t.Context(), member.addr, make([]byte, answerRoom)); !errors.Is(err, ErrUnanswered) {
		t.Errorf("an answer larger than its question: %d bytes, %v", len(reply), err)
	}
	if reply, err := stranger.Ask(t.Context(), member.addr, []byte("hi")); !errors.Is(err, ErrUnanswered) {
		t.Errorf("under another key: %q, %v", reply, err)
	}
}

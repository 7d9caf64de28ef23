package disseminate

const (
	// congestedBytes waiting for a child that does answer slow our own publishers.
	congestedBytes = 2 << 20
	// maxQueuedBytes bounds what waits for one child. It pulls the rest.
	maxQueuedBytes = 8 << 20
)

// batchQueue holds the batches that wait for one child, in the order in which they were seen.
type batchQueue struct {
	waiting []duty[datedBatch]
	bytes   int
}

func (q *batchQueue) len() int   { return len(q.waiting) }
func (q *batchQueue) full() bool { return q.bytes >= maxQueuedBytes }

func (q *batchQueue) add(d duty[datedBatch]) {
	q.waiting = append(q.waiting, d)
	q.bytes += d.item.batch.size()
}

func (q *batchQueue) take(room int) (duties []duty[datedBatch], size int) {
	count := 0
	for _, d := range q.waiting {
		grown := size + d.item.batch.size()
		if count > 0 && grown > room {
			break
		}
		count, size = count+1, grown
	}
	duties, q.waiting = q.waiting[:count:count], q.waiting[count:]
	q.bytes -= size
	return duties, size
}

func (q *batchQueue) replace(with func(duty[datedBatch]) duty[datedBatch]) {
	for i, d := range q.waiting {
		q.waiting[i] = with(d)
	}
}

package remote

import (
	"context"
	"errors"
	"sync"

	"github.com/kubehop/kubehop/internal/cluster"
)

var errNoAnswer = errors.New("nobody answered")

// operator puts one question at a time, and does not return to a topic that was declined.
type operator struct {
	asker    cluster.Asker
	turn     chan struct{}
	declined sync.Map
}

func newOperator(asker cluster.Asker) *operator {
	return &operator{asker: asker, turn: make(chan struct{}, 1)}
}

func (o *operator) present() bool { return o.asker != nil }

// take waits for the right to ask. An earlier holder may have got the answer, so look again before asking.
func (o *operator) take(ctx context.Context) (release func(), err error) {
	select {
	case o.turn <- struct{}{}:
		return func() { <-o.turn }, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// ask must be called between take and its release.
func (o *operator) ask(ctx context.Context, topic string, question cluster.Question) (string, error) {
	if _, declined := o.declined.Load(topic); declined || !o.present() {
		return "", errNoAnswer
	}
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	answer, err := o.asker.Ask(ctx, question)
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	if err != nil || answer.Choice != cluster.Yes {
		o.declined.Store(topic, true)
		return "", errNoAnswer
	}
	return answer.Text, nil
}

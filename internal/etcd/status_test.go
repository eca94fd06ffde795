package etcd

import (
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

func TestAFaultIsGivenInTheDialersOwnWords(t *testing.T) {
	for message, want := range map[string]string{
		`connection error: desc = "transport: Error while dialing: cp1: refused\n  | more"`: "cp1: refused",
		"etcdserver: no leader": "etcdserver: no leader",
	} {
		if got := reason(status.Error(codes.Unavailable, message)); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

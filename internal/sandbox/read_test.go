package sandbox

import (
	"testing"

	"github.com/kubehop/kubehop/internal/cluster"
)

func TestAnUnreadableObjectsContentIsNotQuoted(t *testing.T) {
	things := resource{StoredResource: cluster.StoredResource{Name: "things.example"}}
	for message, want := range map[string]string{
		`Object 'Kind' is missing in '{"spec":{"dsn":"s3cret"}}'`:                                     "Object 'Kind' is missing",
		"Object 'apiVersion' is missing in '{\n\"dsn\": \"s3cret\"}'":                                 "Object 'apiVersion' is missing",
		`ReadString: expects " or n, error found in #9 byte of ...|s3cret|..., bigger context s3cret`: `ReadString: expects " or n`,
		`no kind "Thing" is registered for version "example/v1"`:                                      `no kind "Thing" is registered for version "example/v1"`,
	} {
		if got := wordsAbout(things, message); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

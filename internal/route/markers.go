package route

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
)

const (
	publicMarkers  = "https://dl.k8s.io/release"
	markerDeadline = 3 * time.Second
	// maxPatch keeps a wrong marker from being expanded into millions of releases.
	maxPatch = 200
)

// Markers lists the releases from firstMinor on, by the files stable.txt and stable-1.N.txt under base.
// An empty base means dl.k8s.io. A minor whose marker cannot be read is recorded as a fault.
func Markers(ctx context.Context, client *http.Client, base string, firstMinor int) (*cluster.Offers, error) {
	ctx, cancel := context.WithTimeout(ctx, markerDeadline)
	defer cancel()
	address, err := url.Parse(cmp.Or(base, publicMarkers))
	if err != nil || address.Host == "" {
		return nil, cluster.InputError("mirrors.binaries is not a URL", "write it as https://mirror.example.com/release")
	}
	// A mirror's user, password and query may be secrets.
	shown := url.URL{Scheme: address.Scheme, Host: address.Host, Path: strings.TrimSuffix(address.Path, "/")}
	offers := &cluster.Offers{Source: "the release markers at " + shown.String(), Faults: map[int]string{}}
	newest, err := readMarker(ctx, client, address, "stable.txt")
	if err != nil {
		return nil, &cluster.Problem{Outcome: cluster.Refused, What: fmt.Sprintf("cannot read %s: %v", offers.Source, err), Err: err}
	}
	firstMinor = max(firstMinor, oldestMinor)
	last := make([]cluster.Version, max(0, newest.Minor()-firstMinor))
	faults := make([]error, len(last))
	var group sync.WaitGroup
	for i := range last {
		group.Go(func() {
			name := fmt.Sprintf("stable-1.%d.txt", firstMinor+i)
			last[i], faults[i] = readMarker(ctx, client, address, name)
			if faults[i] == nil && last[i].Minor() != firstMinor+i {
				faults[i] = fmt.Errorf("%s names %s", name, last[i])
			}
		})
	}
	group.Wait()
	for i, v := range append(last, newest) {
		switch {
		case i < len(faults) && faults[i] != nil:
			offers.Faults[firstMinor+i] = faults[i].Error()
		case v.Minor() < firstMinor:
		case v.Build() != "":
			offers.Versions = append(offers.Versions, v)
		default:
			offers.Versions = append(offers.Versions, patchesUpTo(v.Minor(), v.Patch())...)
		}
	}
	return offers, nil
}

func readMarker(ctx context.Context, client *http.Client, base *url.URL, name string) (v cluster.Version, err error) {
	defer func() {
		if withURL, ok := errors.AsType[*url.Error](err); ok {
			err = withURL.Err
		}
		if err != nil {
			err = fmt.Errorf("%s: %w", name, err)
		}
	}()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, base.JoinPath(name).String(), nil)
	if err != nil {
		return v, err
	}
	response, err := client.Do(request)
	if err != nil {
		return v, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return v, fmt.Errorf("HTTP status %d", response.StatusCode)
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, 256))
	if err != nil {
		return v, err
	}
	v = cluster.VersionOf(string(body))
	if v.Major() != 1 || v.Prerelease() != "" || v.Patch() > maxPatch || v.Minor() > NewestKnownMinor()+farthestMinors {
		return v, errors.New("the answer is not a Kubernetes release")
	}
	return v, nil
}

package sandbox

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubehop/kubehop/internal/cluster"
)

const (
	pageSize = 250
	// asTable has the API server decode each object, and send none.
	asTable = "application/json;as=Table;g=meta.k8s.io;v=v1"
	// readyLimit is how long an API server may take to be ready if it can read every object. Its informers hold all pods and Secrets.
	readyLimit = 3 * time.Minute
)

func (c *running) Read(ctx context.Context, known []cluster.StoredResource) (reading cluster.Reading, err error) {
	err = c.while(ctx, func(ctx context.Context) error {
		if reading, err = c.read(ctx, known); err == nil && len(reading.Unreadable) == 0 {
			reading.NotReady, err = c.awaitChecks(ctx, c.answered.Add(readyLimit))
		}
		return err
	})
	return reading, err
}

// read starts from etcd's keys, as an API server says nothing of the objects that it does not serve.
func (c *running) read(ctx context.Context, known []cluster.StoredResource) (reading cluster.Reading, err error) {
	keys, err := c.storedKeys(ctx)
	if err != nil {
		return reading, err
	}
	served, err := c.catalogue(ctx)
	if err != nil {
		return reading, err
	}
	reading.Converted, reading.Aggregated, reading.Webhooks, reading.Sealed = served.converted, served.aggregated, served.webhooks, c.sealed
	reading.Unserved = cluster.Without(c.server.APIVersions(), served.versions)
	for _, each := range served.resources {
		read, unreadable, err := c.readResource(ctx, each, namesUnder(keys, each.Prefix))
		if notFound(err) {
			continue // its definition was never accepted
		} else if err != nil {
			return reading, err
		}
		reading.Served = append(reading.Served, each.StoredResource)
		reading.Read, reading.Unreadable = reading.Read+read, append(reading.Unreadable, unreadable...)
	}
	for _, each := range known {
		custom := strings.Contains(strings.Split(each.Prefix, "/")[0], ".")
		if !slices.ContainsFunc(reading.Served, func(now cluster.StoredResource) bool { return now.Prefix == each.Prefix }) && (served.whole || !custom) {
			reading.Dropped = append(reading.Dropped, cluster.Map(namesUnder(keys, each.Prefix), func(name string) string { return each.Name + "/" + name })...)
		}
	}
	return reading, nil
}

// namesUnder returns the rest of each of the sorted keys that has the prefix: NAMESPACE/NAME, or NAME.
func namesUnder(keys []string, prefix string) []string {
	first, _ := slices.BinarySearch(keys, prefix+"/")
	end, _ := slices.BinarySearch(keys, prefix+"0") // the character after the slash
	return cluster.Map(keys[first:end], func(key string) string { return key[len(prefix)+1:] })
}

type table struct {
	Metadata metav1.ListMeta
	Rows     []struct{}
}

// readResource lists a resource. One object that cannot be read fails a whole page, so from there it asks for each by name.
func (c *running) readResource(ctx context.Context, r resource, names []string) (read int, _ []cluster.UnreadableObject, _ error) {
	for next := ""; len(names) > 0; {
		page, err := getJSON[table](ctx, c, r.root+"/"+r.plural+"?includeObject=None&limit="+strconv.Itoa(pageSize)+"&continue="+url.QueryEscape(next), asTable)
		if _, refused := errors.AsType[*refusal](err); refused && !notFound(err) {
			// The API server may have added objects since the keys were listed, which shifts the pages.
			read = min(max(0, read-pageSize), len(names))
			more, unreadable, err := c.readEach(ctx, r, names[read:])
			return read + more, unreadable, err
		}
		if read, next = read+len(page.Rows), page.Metadata.Continue; err != nil || next == "" {
			return read, nil, err
		}
	}
	return 0, nil, nil
}

func (c *running) readEach(ctx context.Context, r resource, names []string) (read int, unreadable []cluster.UnreadableObject, err error) {
	results := make([]error, len(names))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(8)
	for i, name := range names {
		group.Go(func() error {
			path := r.root + "/" + r.plural + "/" + url.PathEscape(name)
			if namespace, own, found := strings.Cut(name, "/"); found && r.namespaced {
				path = r.root + "/namespaces/" + url.PathEscape(namespace) + "/" + r.plural + "/" + url.PathEscape(own)
			}
			_, results[i] = getJSON[table](ctx, c, path+"?includeObject=None", asTable)
			if _, refused := errors.AsType[*refusal](results[i]); refused {
				return nil
			}
			return results[i]
		})
	}
	if err := group.Wait(); err != nil {
		return 0, nil, err
	}
	for i, result := range results {
		switch {
		case result == nil:
			read++
		case notFound(result), strings.Contains(result.Error(), "conversion webhook for"): // it has expired, or is named as not tried
		default:
			unreadable = append(unreadable, cluster.UnreadableObject{
				Name: r.Name + "/" + names[i], Key: c.prefix + r.Prefix + "/" + names[i], Words: wordsAbout(r, result.Error()),
			})
		}
	}
	return read, unreadable, nil
}

// ofEncryption matches the errors of the encryption providers, none of which quotes its data.
var ofEncryption = regexp.MustCompile(`no matching (prefix|key was) found[a-zA-Z ]*|identity transformer tried to read encrypted data|` +
	`invalid (padding on input|PKCS7 data)|message authentication failed|output array was not large enough for encryption`)

// quotedContent is where a decoder begins to quote the object. Any kind may hold a password, and a finding goes into saved plans.
var quotedContent = regexp.MustCompile(`(?s)(?: in '[{\[]|,? error found in #\d+ byte of).*`)

func wordsAbout(r resource, message string) string {
	if r.Name == "secrets" {
		return cmp.Or(ofEncryption.FindString(message), "it cannot be decoded; the API server's words are left out, as they may quote the Secret")
	}
	message = quotedContent.ReplaceAllString(message, "")
	return ansi.Truncate(strings.Join(strings.Fields(cluster.Printable(message)), " "), 400, "...")
}

package inventory

import (
	"strings"
	"testing"

	"github.com/kubehop/kubehop/internal/cluster"
)

// FuzzLoad reaches every format's reader, the INI parser and the templates.
func FuzzLoad(f *testing.F) {
	for _, sample := range samples() {
		f.Add(sample)
	}
	f.Add("a ansible_host={{ b }} b='{{ hostvars.a.c }}' c=d\n[g:vars]\nansible_ssh_common_args='-o \"x y\"'\n[g:children]\nall")
	f.Fuzz(func(t *testing.T, text string) {
		inv, err := newReader().loadText("absent/hosts", text)
		if err != nil {
			if cluster.OutcomeOf(err) != cluster.BadInput || !strings.HasPrefix(err.Error(), "absent/hosts") {
				t.Fatalf("the error does not name the file: %v", err)
			}
			return
		}
		seen := map[string]bool{"": true}
		for _, host := range inv.Hosts {
			if seen[host.Name] || host.Unknown == nil && !host.Local && checkAddress(host.Address) != nil {
				t.Fatalf("a host without a name of its own or an address: %+v", host)
			}
			seen[host.Name] = true
		}
	})
}

func FuzzParseLogin(f *testing.F) {
	f.Add("ops@[2001:db8::1]:22")
	f.Fuzz(func(t *testing.T, text string) {
		login, err := ParseLogin(text)
		if err != nil {
			return
		}
		if again, err := ParseLogin(login.Endpoint()); err != nil || again != login || strings.ContainsAny(login.Address, shellCharacters+" \\") {
			t.Fatalf("%+v came back as %+v, %v", login, again, err)
		}
	})
}

func FuzzSplitWords(f *testing.F) {
	f.Add(`a="b \" c" d\ e {{ f }} 'g' #h`)
	f.Fuzz(func(t *testing.T, line string) {
		words, _, err := splitWords(line, true)
		if err != nil {
			return
		}
		quoted := ""
		for _, word := range words {
			quoted += " '" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
		again, _, _ := splitWords(quoted, true)
		wantEqual(t, quoted, again, words)
	})
}

func FuzzExpandRanges(f *testing.F) {
	f.Add("n[08:10:2]-[a:b]")
	f.Fuzz(func(t *testing.T, pattern string) {
		names, err := expandRanges(pattern)
		if err == nil && (len(names) == 0 || len(names) > maxHosts || strings.Contains(names[0], "[")) {
			t.Fatalf("got %d names", len(names))
		}
	})
}

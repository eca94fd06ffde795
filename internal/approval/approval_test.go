package approval

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/config"
)

var secret = []byte("the cluster's own")

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// saveAndRead passes a preview through the file.
func saveAndRead(t *testing.T, preview *cluster.Preview) (*cluster.Approval, string) {
	t.Helper()
	if preview.Facts == nil {
		preview.Facts = &cluster.Facts{}
	}
	plan, err := New(preview, Origin{Secret: secret, Kubehop: "v1.4.0"})
	must(t, err)
	written, err := Write(filepath.Join(t.TempDir(), "plan.json"), plan)
	must(t, err)
	read, err := Read(written.File)
	must(t, err)
	text, err := os.ReadFile(read.File)
	must(t, err)
	return read, string(text)
}

// eachLeaf gives every field that can be reached from value, in turn, a value of its own, and calls visit with its path.
func eachLeaf(t *testing.T, path string, value reflect.Value, visit func(path string)) {
	before := reflect.New(value.Type()).Elem()
	before.Set(value)
	defer value.Set(before)
	switch {
	case value.Type() == reflect.TypeFor[cluster.Version]():
		value.Set(reflect.ValueOf(cluster.VersionOf("7.7.7")))
	case value.Kind() == reflect.Struct:
		for i := range value.NumField() {
			if field := value.Type().Field(i); field.IsExported() {
				eachLeaf(t, path+"."+field.Name, value.Field(i), visit)
			}
		}
		return
	case value.Kind() == reflect.Pointer:
		value.Set(reflect.New(value.Type().Elem()))
		eachLeaf(t, path, value.Elem(), visit)
		return
	case value.Kind() == reflect.Slice:
		value.Set(reflect.MakeSlice(value.Type(), 1, 1))
		eachLeaf(t, path, value.Index(0), visit)
		return
	case value.Kind() == reflect.Map:
		key, element := reflect.New(value.Type().Key()).Elem(), reflect.New(value.Type().Elem()).Elem()
		eachLeaf(t, path, element, func(path string) {
			value.Set(reflect.MakeMap(value.Type()))
			value.SetMapIndex(key, element)
			visit(path)
		})
		return
	case value.Kind() == reflect.String:
		value.SetString("seven")
	case value.Kind() == reflect.Bool:
		value.SetBool(true)
	case value.CanInt():
		value.SetInt(7)
	default:
		t.Fatalf("%s is a %s, which this test cannot fill", path, value.Type())
	}
	visit(path)
}

func TestEveryOptionIsSavedAndBound(t *testing.T) {
	// With has turned the first two into other options. The third names each operator's own keys.
	unsaved := []string{".WholeStack", ".NoReboot", ".Identities"}
	// A resume may change these. The report then lists them, but for the last.
	answers := []string{
		".Ignore", ".DeletePastBudget", ".DeleteEmptyDirData", ".DeleteUnmanagedPods", ".ForceConflicts", ".MaxUnavailable.Value",
		".MaxUnavailable.Percent", ".Kubelets", ".Confirm",
	}
	empty, _ := saveAndRead(t, &cluster.Preview{})
	var options cluster.Options
	eachLeaf(t, "", reflect.ValueOf(&options).Elem(), func(path string) {
		if strings.HasPrefix(path, ".Settings.") || slices.Contains(unsaved, path) {
			return
		}
		text, err := json.Marshal(stored(options))
		var read cluster.Options
		must(t, err)
		must(t, json.Unmarshal(text, &read))
		if read = read.With(cluster.Options{}); !reflect.DeepEqual(read, options) {
			t.Errorf("%s is lost in a saved plan: give it a JSON key, and a line in Options.With", path)
		}
		refused, listed := OtherOptions(empty.Plan, options) != nil, len(Departures(empty.Plan, options)) > 0
		isLimit := strings.HasSuffix(path, "Timeout") || strings.HasSuffix(path, "Wait")
		switch {
		case path == ".Bundle" || path == ".Confirm": // the bundle is among the inputs
		case refused == (slices.Contains(answers, path) || isLimit):
			t.Errorf("%s: a resume that adds it is refused: %v", path, refused)
		case !listed:
			t.Errorf("%s would not show in the report: name it in present.Flags", path)
		}
	})
}

func TestEveryFieldOfTheConfigurationIsBound(t *testing.T) {
	var options cluster.Options
	seen := map[string]string{"[]": "nothing"}
	eachLeaf(t, "", reflect.ValueOf(&options.Settings).Elem(), func(path string) {
		inputs, err := digester{secret, "salt"}.inputs(options)
		must(t, err)
		if slices.Contains([]string{".File", ".Hooks.Dir", ".Hooks.Chosen"}, path) {
			return
		}
		if other, taken := seen[fmt.Sprint(inputs)]; taken {
			t.Errorf("%s has the digest of %s", path, other)
		}
		seen[fmt.Sprint(inputs)] = path
	})
	for _, path := range []string{".Hooks.Run", ".Addons.Helm.Values", ".Mirrors.Images"} {
		if !strings.Contains(fmt.Sprint(seen), path) {
			t.Errorf("%s was not tried", path)
		}
	}
}

// A field of Step that holds a version must be known to changesIn, or be shown here not to need that.
func TestEveryVersionThatAStepInstallsIsBound(t *testing.T) {
	elsewhere := map[string]string{
		"Version": "the route", "CoreDNS": "kubeadm's choice, which the route fixes", "Install": "what the node has",
		"Restore": "only in a rollback", "Docker": "the containerd that the node has", "Addon": "an input",
		"Move": "its step's Chart or Addon; any other move is the operator's own", "Keep": "downloads that stay, which nothing installs",
	}
	bound := []string{"Etcd.Version", "Runtime.To", "Runtime.Runc", "Chart.ChartMove.Version"}
	had := []string{"Runtime.From", "Runtime.Installed.", "Runtime.PackageVersion", "Chart.ChartMove.Release.", "Release."}
	step, seen := cluster.Step{Kind: cluster.StepRuntime}, map[string]bool{}
	eachLeaf(t, "", reflect.ValueOf(&step).Elem(), func(path string) {
		path = strings.TrimPrefix(path, ".")
		field, _, _ := strings.Cut(path, ".")
		text, _ := json.Marshal(step)
		if !bytes.Contains(text, []byte("7.7.7")) && !strings.HasSuffix(path, "Version") || elsewhere[field] != "" ||
			slices.ContainsFunc(had, func(prefix string) bool { return strings.HasPrefix(path, prefix) }) {
			return
		}
		seen[path] = true
		if changes := fmt.Sprint(changesIn(step)); !strings.Contains(changes, "7.7.7") && !strings.Contains(changes, "seven") {
			t.Errorf("a saved plan does not bind Step.%s", path)
		}
	})
	for _, path := range bound {
		if !seen[path] {
			t.Errorf("%s was not tried", path)
		}
	}
}

func TestARepairIsBoundByItsDiffUntilTheRunHasBegun(t *testing.T) {
	repairing := func(diff string) []cluster.HopPlan {
		step := cluster.Step{Kind: cluster.StepRepair, Node: "cp1", Repair: &cluster.Repair{Kind: cluster.WriteFile, Path: "/etc/x", Diff: diff}}
		return []cluster.HopPlan{{Phases: []cluster.Phase{{Tasks: []cluster.Task{{Steps: []cluster.Step{step}}}}}}}
	}
	saved, _ := saveAndRead(t, &cluster.Preview{Plans: repairing("+ v: 2")})
	same, other, later := OtherChanges(saved.Plan, repairing("+ v: 2"), true), OtherChanges(saved.Plan, repairing("+ v: 9"), true),
		OtherChanges(saved.Plan, repairing("+ v: 9"), false)
	if same != nil || later != nil || len(other) != 1 || !strings.Contains(other[0], "/etc/x, on cp1\n+ v: 9") {
		t.Errorf("%q %q %q", same, other, later)
	}
}

var files = map[string]string{
	"kubehop.yaml": `hooks:
  - {name: page, at: before-hop, run: 'bash -e "scripts/page.sh" --pin 4711 | tee -a log.txt'}
  - {name: check, at: after-hop, run: ./check}
addons:
  - {name: net, path: overlay}
  - {name: web, helm: {release: web, namespace: shop, chart: chart, values: values.yaml}}
`,
	"scripts/page.sh": "echo page\n", "check": "echo check\n", "log.txt": "one\n", "values.yaml": "password: hunter2\n",
	"chart/Chart.yaml": "name: web\n", "chart/templates/web.yaml": "# web\n",
	"overlay/kustomization.yaml": "resources: [../base]\n", "base/kustomization.yaml": "resources: [secret.yaml]\n",
	"base/secret.yaml": "{apiVersion: v1, kind: Secret, metadata: {name: net}, stringData: {key: swordfish}}\n",
}

// configure writes the files into a new directory, with one replacement in one of them.
func configure(t *testing.T, edited, old, replacement string) cluster.Options {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		if name == edited {
			text = strings.Replace(text, old, replacement, 1)
		}
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	settings, err := config.Load(filepath.Join(dir, "kubehop.yaml"))
	must(t, err)
	return cluster.Options{Settings: settings}
}

func TestTheConfigurationsFilesAreBoundWhereverTheyLie(t *testing.T) {
	saved, _ := saveAndRead(t, &cluster.Preview{Options: configure(t, "", "", "")})
	for _, c := range []struct{ file, old, replacement, want string }{
		{"kubehop.yaml", "hooks:", "# a comment\r\nhooks:", ""},
		{"log.txt", "one", "two", ""},
		{"kubehop.yaml", "4711", "4712", "hooks: page has changed"},
		{"scripts/page.sh", "page", "other", "hooks: page has changed"},
		{"check", "check", "other", "hooks: check has changed"},
		{"base/secret.yaml", "swordfish", "marlin", "addons: net has changed"},
		{"values.yaml", "hunter2", "hunter3", "addons: web has changed"},
		{"chart/templates/web.yaml", "web", "other", "addons: web has changed"},
		{"kubehop.yaml", "name: check", "name: look", "hooks: look is not in the plan; configuration: hooks: check is in the plan, and missing now"},
		{"kubehop.yaml", "hooks:", "patches: /etc\nhooks:", "patches is not in the plan"},
	} {
		differences, err := OtherInputs(saved.Plan, configure(t, c.file, c.old, c.replacement), secret)
		if got := strings.TrimPrefix(strings.Join(differences, "; "), "configuration: "); err != nil || got != c.want {
			t.Errorf("%s with %q: %q, %v", c.file, c.replacement, got, err)
		}
	}
	swapped := configure(t, "", "", "")
	slices.Reverse(swapped.Addons)
	if differences, _ := OtherInputs(saved.Plan, swapped, secret); !slices.Equal(differences, []string{"configuration: the order of addons has changed"}) {
		t.Error(differences)
	}
}

func TestAPlanHoldsNoSecretAndNothingToTryGuessesOn(t *testing.T) {
	const mirror = "https://ana:letmein@mirror"
	preview := &cluster.Preview{
		Options:   configure(t, "", "", ""),
		Findings:  []cluster.Finding{{ID: "x", Severity: cluster.Warning, Objects: []string{mirror}, Detail: mirror}},
		Rehearsal: &cluster.Rehearsal{Basis: "unkeyed"},
	}
	preview.Options.Identities = []string{"/home/ana/key"}
	saved, text := saveAndRead(t, preview)
	for _, word := range []string{"pin 4711", "hunter2", "swordfish", "letmein", "unkeyed", "/home/ana", string(secret)} {
		if strings.Contains(text, word) {
			t.Errorf("the plan holds %q", word)
		}
	}
	guessed, _ := digester{nil, saved.Plan.Salt}.inputs(preview.Options)
	again, _ := saveAndRead(t, preview)
	for _, input := range saved.Plan.Inputs {
		if slices.Contains(guessed, input) || slices.Contains(again.Plan.Inputs, input) {
			t.Errorf("%s can be recognised without the cluster's secret", input.Name)
		}
	}
}

func TestOnlyAFileThatIsAsItWasWrittenIsRead(t *testing.T) {
	saved, text := saveAndRead(t, &cluster.Preview{Options: cluster.DefaultOptions()})
	replaced := func(old, replacement string) string { return strings.Replace(text, old, replacement, 1) }
	resealed := func(text string) string {
		digest, _ := digestOf([]byte(text))
		return strings.Replace(text, saved.Digest, digest, 1)
	}
	var compact bytes.Buffer
	must(t, json.Compact(&compact, []byte(text)))
	for edited, want := range map[string]string{
		"\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"): "",
		compact.String():   "",
		text[:len(text)/2]: "damaged at line",
		text + text:        "damaged at line",
		"":                 "no saved plan",
		`{"cluster": "daeb30e06dcf8056", "hops": []}`:                          "no saved plan",
		replaced(`"confirm"`, `"reboot": true, "confirm"`):                     "does not match its digest",
		replaced(`"options": {`, `"options": {"reboot": true}, "options": {`):  "has been edited",
		replaced(`"version": 1`, `"version": 2`):                               "has format 2, and this kubehop reads format 1",
		resealed(replaced(`"confirm"`, `"replaceKernel": true, "confirm"`)):    `unknown field "replaceKernel"`,
		resealed(replaced(`"confirm"`, `"drainTimeout2": "never", "confirm"`)): "use kubehop v1.4.0",
	} {
		must(t, os.WriteFile(saved.File, []byte(edited), 0o600))
		read, err := Read(saved.File)
		if want == "" && (err != nil || read.Digest != saved.Digest) ||
			want != "" && (cluster.OutcomeOf(err) != cluster.BadInput || !strings.Contains(err.Error(), want)) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestOnlyAPlanIsReplaced(t *testing.T) {
	saved, _ := saveAndRead(t, &cluster.Preview{})
	_, err := Write(saved.File, saved.Plan)
	must(t, err)
	dir := filepath.Dir(saved.File)
	inventory := filepath.Join(dir, "inventory.ini")
	must(t, os.WriteFile(inventory, []byte("[masters]\n"), 0o600))
	for _, path := range []string{inventory, dir, "-", filepath.Join(dir, "missing", "plan.json")} {
		if _, err := Write(path, saved.Plan); cluster.OutcomeOf(err) != cluster.BadInput {
			t.Errorf("%s: %v", path, err)
		}
	}
	if entries, _ := os.ReadDir(dir); len(entries) != 2 {
		t.Error(entries)
	}
}

func TestAFindingIsNewByWhatItIsAbout(t *testing.T) {
	pod := func(name, owner string, policy corev1.RestartPolicy) corev1.Pod {
		owners := []metav1.OwnerReference{{Kind: "StatefulSet", Name: owner, Controller: new(true)}}
		return corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name, OwnerReferences: owners}, Spec: corev1.PodSpec{RestartPolicy: policy}}
	}
	facts := &cluster.Facts{Survey: &cluster.Survey{Pods: []corev1.Pod{
		pod("db-0", "db", corev1.RestartPolicyAlways), pod("db-1", "db", corev1.RestartPolicyAlways),
		pod("web-0", "web", corev1.RestartPolicyAlways), pod("backup-291-x", "backup-291", corev1.RestartPolicyNever),
	}}}
	warning := func(id, object, node string) cluster.Finding {
		return cluster.Finding{ID: id, Severity: cluster.Warning, Objects: strings.Fields(object), Nodes: strings.Fields(node)}
	}
	saved, _ := saveAndRead(t, &cluster.Preview{Facts: facts, Findings: []cluster.Finding{
		warning("drain-no-room", "shop/db-0", "w1"), warning("disk-space", "/var", "w1"), warning("drain-budget-spent", "shop/budget", "w1"),
		{ID: "no-rollback", Severity: cluster.Info},
	}})
	for _, c := range []struct {
		finding cluster.Finding
		want    string
	}{
		{warning("drain-no-room", "shop/db-1", "w2"), ""},
		{warning("drain-budget-spent", "shop/budget", "w2"), ""},
		{warning("drain-emptydir", "shop/backup-291", "w2"), ""},
		{cluster.Finding{ID: "addons", Severity: cluster.Info}, ""},
		{warning("drain-no-room", "shop/db-0 shop/web-0", "w1"), "drain-no-room:shop/web"},
		{warning("drain-emptydir", "shop/db", "w1"), "drain-emptydir:shop/db"},
		{warning("disk-space", "/var", "w1 w2"), "disk-space:w2"},
		{warning("no-rollback", "", ""), "no-rollback"},
	} {
		var got []string
		for _, found := range NewFindings(saved, &cluster.Preview{Facts: facts, Findings: []cluster.Finding{c.finding}}) {
			got = append(got, found.Names...)
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%+v: %q", c.finding, got)
		}
	}
}

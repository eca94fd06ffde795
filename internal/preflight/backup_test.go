package preflight

import (
	"testing"

	"github.com/kubehop/kubehop/internal/cluster"
)

func TestEncryptedSecretsNeedEncryptedBackups(t *testing.T) {
	const id = cluster.FindingUnencryptedBackup
	in := healthy("1.32.3", "1.33.4")
	silent(t, in, id)

	host := nodeNamed(in, "cp2").Host
	host.Manifests[cluster.APIServer] = "spec: {containers: [{command: [kube-apiserver, --encryption-provider-config, /enc/config.yaml]}]}"
	host.Survey.EncryptionConfig = "resources: [{providers: [{identity: {}}]}]"
	silent(t, in, id)
	for providers, says := range map[string]string{
		"{secretbox: {}}, {identity: {}}": "the key beside them", "{kms: {}}, {aesgcm: {}}": "the key beside them",
		"{kms: {}}": "KMS", "{future: {}}": "could not be read",
	} {
		host.Survey.EncryptionConfig = "resources: [{providers: [" + providers + "]}]"
		fires(t, in, id, cluster.Blocker, "cp2", says, "--backup-recipient")
	}

	host.Survey = nil // as before a rollback
	if found := UnencryptedBackup(in.Facts, in.Options); len(found) != 1 || !found[0].Blocks() {
		t.Errorf("%+v", found)
	}
	in.Options.Backup.Recipients = []string{"age1..."}
	silent(t, in, id)
}

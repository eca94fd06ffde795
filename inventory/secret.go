package inventory

// Secret is a password or a key. It prints as a mask in every format.
type Secret struct {
	text   *string // a pointer, so that even a dump of the holder's private fields shows no text
	origin string
}

// NewSecret wraps text. Empty text is no secret.
func NewSecret(text string) Secret {
	if text == "" {
		return Secret{}
	}
	return Secret{text: &text}
}

// Reveal returns the text, which is empty if there is none or it is sealed.
func (s Secret) Reveal() string {
	if s.text == nil {
		return ""
	}
	return *s.text
}

// Sealed returns the file and line of a secret that exists but cannot be read, such as a vault value, and must be typed.
func (s Secret) Sealed() (origin string, sealed bool) { return s.origin, s.origin != "" }

// String returns a mask.
func (Secret) String() string { return "[secret]" }

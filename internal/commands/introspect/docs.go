package introspect

import (
	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/resp"
	"github.com/quoitdb/quoit/internal/spec"
)

// writeDocs writes a map from each command's name to its documentation.
func writeDocs(w *resp.Writer, commands []*command.Command) {
	w.Map(len(commands))
	for _, c := range commands {
		if w.Overflowed() {
			return
		}
		w.BulkString(c.Spec.Name)
		writeDoc(w, c)
	}
}

func writeDoc(w *resp.Writer, registered *command.Command) {
	c := registered.Spec
	m := startMap(w)
	m.text("summary", c.Summary)
	m.text("since", c.Since)
	m.text("group", string(c.Group))
	m.flags("doc_flags", flag{"deprecated", c.DeprecatedSince != ""}, flag{"syscmd", c.Internal})
	m.text("deprecated_since", c.DeprecatedSince)
	m.text("replaced_by", c.ReplacedBy)
	m.arguments(c.Arguments())
	if len(registered.Subcommands()) > 0 {
		m.key("subcommands")
		writeDocs(w, registered.Subcommands())
	}
	m.end()
}

func writeArgument(w *resp.Writer, a *spec.Argument) {
	m := startMap(w)
	m.text("name", a.Name)
	m.text("type", string(a.Type))
	if len(a.Children) == 0 {
		m.text("display_text", a.Name)
	}
	if a.Type == spec.ArgKey {
		m.key("key_spec_index")
		w.Int(a.KeySpec)
	}
	m.text("token", a.Token)
	m.flags("flags", flag{"optional", a.Optional}, flag{"multiple", a.Multiple}, flag{"multiple_token", a.MultipleToken})
	m.arguments(a.Children)
	m.end()
}

// sparseMap writes a map that leaves out its empty fields.
type sparseMap struct {
	w      *resp.Writer
	mark   int
	fields int
}

func startMap(w *resp.Writer) sparseMap { return sparseMap{w: w, mark: w.Len()} }

func (m *sparseMap) end() { m.w.Before(m.mark, func() { m.w.Map(m.fields) }) }

// key starts a field, whose value must follow.
func (m *sparseMap) key(name string) {
	m.fields++
	m.w.BulkString(name)
}

func (m *sparseMap) text(name, text string) {
	if text != "" {
		m.key(name)
		m.w.BulkString(text)
	}
}

type flag struct {
	name string
	set  bool
}

func (m *sparseMap) flags(name string, flags ...flag) {
	var names []string
	for _, f := range flags {
		if f.set {
			names = append(names, f.name)
		}
	}
	if len(names) > 0 {
		m.key(name)
		writeNames(m.w, "", names)
	}
}

func (m *sparseMap) arguments(arguments []spec.Argument) {
	if len(arguments) == 0 {
		return
	}
	m.key("arguments")
	m.w.Array(len(arguments))
	for i := range arguments {
		writeArgument(m.w, &arguments[i])
	}
}

package load

import (
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/ddsbus/ddsbus/internal/schema"
	"github.com/ddsbus/ddsbus/internal/schema/idl"
	"github.com/ddsbus/ddsbus/internal/schema/ros"
	"github.com/ddsbus/ddsbus/internal/textfile"
)

// Texts loads ROS 2 definitions from memory. Each key is a path such as "std_msgs/msg/String.msg" or
// "std_msgs/msg/String.idl". The texts may come from anyone: they can depend only on each other and on the
// built-in messages, and no file is read.
func Texts(texts map[string]string) (*schema.Set, error) {
	l := &loader{finder: &finder{isInMemory: true, byPath: map[string]*source{}, byName: map[ros.Name]*source{}}}
	l.parser = idl.NewParser(idlHost{l})
	paths := slices.Sorted(maps.Keys(texts))
	for _, file := range paths {
		name, isValid := ros.ParseName(stem(file))
		if extension := path.Ext(file); !isValid || extension != "."+name.Kind && extension != ".idl" {
			return nil, fmt.Errorf("%.80q is not the path of a ROS 2 definition, such as std_msgs/msg/String.msg", file)
		}
		src := &source{path: file, name: name}
		if other := l.byName[name]; other != nil {
			return nil, schema.Errorf(src.start(), "%s is already defined by %s", name, other.path)
		}
		if len(texts[file]) > schema.MaxFileSize {
			return nil, &schema.Error{Pos: src.start(), Err: schema.ErrFileSize}
		}
		text, err := textfile.Decode(texts[file])
		if err != nil {
			return nil, &schema.Error{Pos: src.start(), Err: err}
		}
		src.text = &text
		l.byPath[file], l.byName[name] = src, src
	}
	for _, file := range paths {
		if _, err := l.load(l.byPath[file], schema.Pos{}); err != nil {
			return nil, err
		}
		l.byPath[file].file.Requested = true
	}
	return l.finish()
}

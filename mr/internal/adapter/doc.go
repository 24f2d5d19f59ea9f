// Package adapter is the generic code through which the engine handles the types of a
// typed app without reflection.
//
// The library instantiates it directly. A plugin imports nothing from this module, so the
// loader compiles [Source] into it, with a prefix on each package-level name. Hence
// adapter.go imports only the standard library, its types are aliases, which are identical
// in both copies, and it avoids predeclared names that apps redeclare, such as min and any.
package adapter

import _ "embed"

// Source is the text of adapter.go.
//
//go:embed adapter.go
var Source string

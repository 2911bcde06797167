package run

import (
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"
)

// The interpreter has no hook around a statement, so a redirection serves as one. The open handler sees the variables before
// any word is expanded, the stream is closed when the statement ends, and, unlike an added command, it leaves $? alone.

// A hook stands behind the path of an added redirection. It returns the stream that was already there, wrapped.
type hook func(interp.HandlerContext) (io.ReadWriteCloser, error)

// stackPerLevel is a generous figure for the stack and scopes that one level of a function's syntax tree takes.
const stackPerLevel = 16 << 10

// A meter reserves memory for one statement of the line while that statement runs.
type meter struct {
	run *Run
	// words are those that the statement itself expands. Nested statements have their own meters.
	words []meteredWord
	// stack is set for the body of a function, so that recursion counts.
	stack int

	mu sync.Mutex
	// running counts the executions that are under way, and substituted is what their $(…) have reserved.
	running, substituted int
}

type meteredWord struct {
	*syntax.Word
	// split is true where the shell expands braces and splits the result into fields.
	split bool
	// variable names the variable that gets the result, if one does.
	variable string
}

// addMeters gives a meter to each statement under root that could make the line hold more, and has its expansions supervised.
func (r *Run) addMeters(root syntax.Node) {
	stacks := map[*syntax.Stmt]int{}
	nodes := distinctNodes(root)
	defer r.takeOverWords(nodes) // The meters must see the words as they were.
	for _, node := range nodes {
		switch node := node.(type) {
		case *syntax.FuncDecl:
			stacks[node.Body] = stackPerLevel * depthOf(node.Body)
			r.functions = append(r.functions, node.Name.Value)
		case *syntax.Stmt:
			m := &meter{run: r, words: wordsOf(node), stack: stacks[node]}
			if m.stack == 0 && !slices.ContainsFunc(m.words, meteredWord.mayGrow) {
				if mayEvaluate(node) {
					node.Redirs = slices.Insert(node.Redirs, 0, r.addHook("2", keepStderr))
				}
				continue
			}
			node.Redirs = slices.Insert(node.Redirs, 0, r.addHook("2", m.openStatement))
			for _, word := range m.words {
				m.watchSubstitutions(word.Word, word.split)
			}
		}
	}
}

// addHook returns a redirection that calls h. The line cannot spell its path, which does not end in [checkedSuffix].
func (r *Run) addHook(descriptor string, h hook) *syntax.Redirect {
	path := "@hook" + strconv.Itoa(len(r.hooks))
	r.hooks[path] = h
	return &syntax.Redirect{Op: syntax.RdrOut, N: &syntax.Lit{Value: descriptor}, Word: literalWord(path)}
}

func depthOf(root syntax.Node) (maxDepth int) {
	depth := 0
	syntax.Walk(root, func(node syntax.Node) bool {
		if node == nil {
			depth--
		} else {
			depth++
		}
		maxDepth = max(maxDepth, depth)
		return true
	})
	return maxDepth
}

// wordsOf lists the words of a statement, without those of the statements nested in it.
func wordsOf(statement *syntax.Stmt) (words []meteredWord) {
	split := map[*syntax.Word]bool{}
	variables := map[*syntax.Word]string{}
	syntax.Walk(statement, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Stmt:
			return node == statement
		case *syntax.CallExpr:
			for _, word := range node.Args {
				split[word] = true
			}
		case *syntax.WordIter:
			for _, word := range node.Items {
				split[word] = true
			}
		case *syntax.Assign:
			if node.Name == nil { // as in declare $assignments
				split[node.Value] = true
				break
			}
			variables[node.Value] = node.Name.Value
			if node.Array != nil {
				for _, element := range node.Array.Elems {
					split[element.Value] = true
					variables[element.Value] = node.Name.Value
				}
			}
		case *syntax.Word:
			words = append(words, meteredWord{Word: node, split: split[node], variable: variables[node]})
			return false
		}
		return true
	})
	return words
}

func (w meteredWord) mayGrow() bool {
	if w.variable != "" {
		return true
	}
	for node := range syntax.Preorder(w.Word) {
		switch node := node.(type) {
		case *syntax.ParamExp, *syntax.CmdSubst:
			return true
		case *syntax.Lit:
			if w.split && strings.Contains(node.Value, "{") {
				return true
			}
		}
	}
	return false
}

// watchSubstitutions sends the output of each $(…) in a word through the meter, since its size cannot be known beforehand.
func (m *meter) watchSubstitutions(root syntax.Node, split bool) {
	syntax.Walk(root, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.DblQuoted:
			for _, part := range node.Parts {
				m.watchSubstitutions(part, false)
			}
		case *syntax.CmdSubst:
			redirect := m.run.addHook("1", func(hc interp.HandlerContext) (io.ReadWriteCloser, error) {
				return m.openSubstitution(hc, split), nil
			})
			node.Stmts = []*syntax.Stmt{{Cmd: &syntax.Block{Stmts: node.Stmts}, Redirs: []*syntax.Redirect{redirect}}}
		case *syntax.ProcSubst:
		default:
			return true
		}
		return false
	})
}

func (m *meter) openStatement(hc interp.HandlerContext) (io.ReadWriteCloser, error) {
	reserved := m.stack + estimate(m.words, newStoppableEnviron(m.run.ctx, hc.Env), &m.run.memory)
	if err := m.run.reserve(reserved, hc.Env); err != nil {
		return nil, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.running++
	return borrowed{Writer: unborrowed(hc.Stderr), onClose: func() { m.closeStatement(reserved) }}, nil
}

func (m *meter) closeStatement(reserved int) {
	m.mu.Lock()
	// A $(…) cannot tell which execution of the statement it belongs to, so each execution gives back an equal share.
	share := m.substituted / m.running
	m.substituted -= share
	m.running--
	m.mu.Unlock()
	m.run.memory.release(reserved + share)
}

func (m *meter) openSubstitution(hc interp.HandlerContext, split bool) io.ReadWriteCloser {
	output := &limitedBuffer{run: m.run, buffer: &strings.Builder{}}
	output.reserve = func(bytes int) error {
		if split {
			bytes *= splitFactor
		}
		m.mu.Lock()
		m.substituted += bytes
		m.mu.Unlock()
		return m.run.reserve(bytes, nil)
	}
	return borrowed{Writer: output, onClose: func() {
		text := strings.TrimRight(output.String(), "\n\x00")
		// One field may keep the interpreter's copy of the whole, which cannot be tracked, so that counts until the line ends.
		if split && len(text) >= minTrackedString {
			_ = m.run.reserve(len(text), nil) // A failure stops the line.
		}
		_, _ = io.WriteString(hc.Stdout, text) // The interpreter's own limit is no lower than that of the buffer.
	}}
}

package shell

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"mcpconsole/approvals"
	"mcpconsole/engine/chans"
	"mcpconsole/engine/local"
	"mcpconsole/engine/policy"
	"mcpconsole/engine/record"
	"mcpconsole/engine/shell/judge"
	"mcpconsole/engine/shell/run"
)

// maxJobs bounds the lines of one session that run, or whose output waits to be fetched.
const maxJobs = 64

// A job is a started line. It gets an id if it outlives its call.
type job struct {
	run              *run.Run
	checkpoint       local.Checkpoint // nil if the line changes no files
	session, command string
	started          time.Time

	// Server.mu guards the rest.
	id string
	// looks counts the results that have been given, and toldFailures the failed background statements that they told of.
	looks, toldFailures int
	// news says how the job has failed, until the session has been told.
	news string
}

func (j *job) ended() bool { return chans.IsClosed(j.run.Done()) }

// A Job is a line that goes on in the background after its call was answered.
type Job struct {
	ID      string    `json:"id"`
	Session string    `json:"session"`
	Command string    `json:"command"`
	Started time.Time `json:"started"`
	// Ports are those on which its sandboxed programs listen.
	Ports []run.Port `json:"ports,omitempty"`
}

// Jobs lists the background jobs that still run, oldest first.
func (s *Server) Jobs() (jobs []Job) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, j := range s.jobs {
		if j.id != "" && !j.ended() {
			jobs = append(jobs, Job{j.id, j.session, j.command, j.started, j.run.Ports()})
		}
	}
	return jobs
}

// portOwners returns sentences that say which of a session's jobs listen on which ports.
func (s *Server) portOwners(session string) (sentences []string) {
	for _, j := range s.Jobs() {
		for _, port := range j.Ports {
			if j.Session == session {
				sentences = append(sentences, fmt.Sprintf("Port %d belongs to %s, %s.", port.Inside, j.ID, brief(j.Command)))
			}
		}
	}
	if len(sentences) == 0 {
		return nil
	}
	return append(slices.Compact(sentences),
		"Programs such as lsof and fuser cannot see the ports of a job. To end it, give kill its job ID.")
}

// KillJob ends a background job with all its processes. Its session can still fetch the output.
func (s *Server) KillJob(id string) error {
	j := s.find(id)
	if j == nil {
		return fmt.Errorf("there is no job %q", id)
	}
	j.run.Stop(errors.New("the operator killed it"))
	return nil
}

// killerOf returns the function that ends a session's running job, which word names by its $! or its ID. It is nil if there is none.
func (s *Server) killerOf(session, word string) func() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, j := range s.jobs {
		if j.session != session || j.ended() {
			continue
		}
		if j.id == word {
			return func() { go j.run.Stop(unwanted("the assistant killed it")) } // Stop waits, and a line may name itself.
		}
		if kill := j.run.KillerOf(word); kill != nil {
			return kill
		}
	}
	return nil
}

func (s *Server) stopJobs(chosen func(*job) bool, cause error) {
	var stopping sync.WaitGroup
	s.mu.Lock()
	s.jobs = slices.DeleteFunc(s.jobs, func(j *job) bool {
		if chosen(j) {
			stopping.Go(func() { j.run.Stop(cause) })
		}
		return chosen(j)
	})
	s.mu.Unlock()
	stopping.Wait()
}

func (s *Server) startJob(r request, options run.Options, checkpoint local.Checkpoint) (*job, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, errors.New("The shell was shut down before this call ran.")
	}
	if err := s.makeRoom(r.Session); err != nil {
		return nil, err
	}
	if err := s.makeScratch(options.Checker.Call.Scratch); err != nil {
		return nil, fmt.Errorf("cannot make the shell's temporary directory: %w", err)
	}
	if s.sessions[r.Session] == nil {
		s.sessions[r.Session] = &session{}
	}
	options.Space = &s.sessions[r.Session].space
	options.Sandbox = s.sandboxFor(r, options.Checker)
	options.KillerElsewhere = func(word string) func() { return s.killerOf(r.Session, word) }
	options.Listening = func(port run.Port, open bool) {
		if open {
			s.log("%s listens on port %d, which is open to you at http://localhost:%d", brief(r.text("command")), port.Inside, port.Host)
		}
	}
	// A read can be repeated to see more of its output. Secrets are not copied to a file that can be read unasked.
	if line := options.Line; !line.ReadsSecrets && (line.Category != record.VerdictRead || judge.HasJobs(line.File)) {
		saved := &s.sessions[r.Session].saved
		options.CreateOutputFile = func() (*os.File, error) { return saved.create(s.temporaryDirectory(r.Session)) }
	}
	started, err := run.Prepare(options)
	if err != nil {
		return nil, fmt.Errorf("cannot start the command: %w", err)
	}
	j := &job{run: started, checkpoint: checkpoint, session: r.Session, command: r.text("command"), started: time.Now()}
	s.jobs = append(s.jobs, j)
	return j, nil
}

func (s *Server) makeScratch(dirs []string) error {
	if err := s.scratch.Make(); err != nil {
		return err
	}
	for _, dir := range dirs {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
	}
	return nil
}

// makeRoom drops a session's oldest ended job if it has too many.
func (s *Server) makeRoom(session string) error {
	own := slices.DeleteFunc(slices.Clone(s.jobs), func(j *job) bool { return j.session != session || j.id == "" })
	if len(own) < maxJobs {
		return nil
	}
	oldest := slices.IndexFunc(own, (*job).ended)
	if oldest < 0 {
		return fmt.Errorf("This session already has %d background jobs. End one with get_job_output and kill.", maxJobs)
	}
	s.jobs = slices.DeleteFunc(s.jobs, func(j *job) bool { return j == own[oldest] })
	return nil
}

func (s *Server) detach(j *job, failedLater func(sentence string)) {
	id := "job-" + approvals.NewID()
	s.mu.Lock()
	j.id = id
	s.mu.Unlock()
	s.log("%s goes on in the background for session %s: %s", id, j.session, brief(j.command))
	if !j.run.Line.ReadsSecrets {
		j.run.Follow(func(line string) { s.log("%s: %s", id, line) })
	}
	go s.watch(j, id, failedLater)
}

// watch waits for a job's end, and makes its first failure known to the log, the audit and the session's next call.
func (s *Server) watch(j *job, id string, failedLater func(sentence string)) {
	failure := ""
	for ended := false; !ended && failure == ""; {
		select {
		case <-j.run.JobFailed():
		case <-j.run.Done():
			ended = true
		}
		stopped := j.run.Stopped()
		if statuses := j.run.FailedJobs(); len(statuses) > 0 {
			failure = fmt.Sprintf("failed with exit status %d", statuses[0])
		} else if stopped != nil && !errors.As(stopped, new(unwanted)) {
			failure = fmt.Sprintf("was stopped because %v", stopped)
		}
	}
	if failure != "" {
		s.log("%s %s", id, failure)
		s.mu.Lock()
		if j.toldFailures == 0 {
			j.news = fmt.Sprintf("The background job %s, %s, %s.", id, brief(j.command), failure)
			if j.run.Stdout == nil { // An agent's own shell may be in another session than its connection, if it has one.
				j.news += " get_job_output has its output."
			}
		}
		s.mu.Unlock()
		if failedLater != nil {
			failedLater(fmt.Sprintf("Its background job %s %s.", id, failure))
		}
	}
	<-j.run.Done()
	s.log("%s ended", id)
}

// An unwanted is the cause that stops a job which its session no longer wants. That is no failure of the call that started it.
type unwanted string

func (u unwanted) Error() string { return string(u) }

// takeNews returns sentences on the session's jobs that have failed since it last heard of them, other than the one it asks about.
func (s *Server) takeNews(about *job) (sentences []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	about.news = ""
	for _, j := range s.jobs {
		if j.session == about.session && j.news != "" {
			sentences = append(sentences, j.news)
			j.news = ""
		}
	}
	return sentences
}

func (s *Server) find(id string) *job {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.IndexFunc(s.jobs, func(j *job) bool { return j.id == id && id != "" }); i >= 0 {
		return s.jobs[i]
	}
	return nil
}

func (s *Server) forget(gone *job) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.jobs = slices.DeleteFunc(s.jobs, func(j *job) bool { return j == gone })
}

func (s *Server) prepareJobOutput(r request) local.Work {
	j := s.find(r.text("job_id"))
	if j == nil || j.session != r.Session {
		return r.refused("This session has no such job. A job is forgotten once its last output has been fetched.")
	}
	effect := policy.Effect{Verdict: record.VerdictRead, Complete: true, ReadsSecrets: j.run.Line.ReadsSecrets}
	return local.Work{Effect: effect, Run: func(context.Context, local.Permit) (json.RawMessage, error) {
		if r.flag("kill") {
			j.run.Stop(unwanted("the assistant killed it"))
		}
		return s.outcome(j, r), nil
	}}
}

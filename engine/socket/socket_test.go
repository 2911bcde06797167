package socket

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"mcpconsole/engine/config"
)

func TestMain(m *testing.M) {
	if state := os.Getenv("SOCKET_TEST_HOST"); state != "" {
		claimed, err := Claim(config.Home{State: state})
		fmt.Println(err)
		_, _ = io.Copy(io.Discard, os.Stdin)
		runtime.KeepAlive(claimed)
		return
	}
	os.Exit(m.Run())
}

func claim(t *testing.T, home config.Home) *Claimed {
	t.Helper()
	claimed, err := Claim(home)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { claimed.Close() })
	return claimed
}

func TestEachSocketIsFoundFromTheHomeAlone(t *testing.T) {
	for name, dir := range map[string]string{"short": "s", "deep": strings.Repeat("très long chemin/", 12)} {
		t.Run(name, func(t *testing.T) {
			home := config.Home{State: filepath.Join(t.TempDir(), dir)}
			if _, err := DialClients(home); !errors.Is(err, ErrNoHost) {
				t.Fatalf("before the claim: %v", err)
			}
			claimed := claim(t, home)
			for listener, dial := range map[net.Listener]func(config.Home) (net.Conn, error){
				claimed.Clients: DialClients, claimed.Operator: DialOperator,
			} {
				dialled, err := dial(home)
				if err != nil {
					t.Fatal(err)
				}
				defer dialled.Close()
				accepted, err := listener.Accept()
				if err != nil {
					t.Fatal(err)
				}
				defer accepted.Close()
				if pid, ok := PeerPID(accepted.(*net.UnixConn)); !ok || pid != os.Getpid() {
					t.Errorf("the peer is %d, %v", pid, ok)
				}
			}
			if err := claimed.Close(); err != nil {
				t.Fatal(err)
			}
			if _, err := DialOperator(home); !errors.Is(err, ErrNoHost) {
				t.Errorf("after closing: %v", err)
			}
			if left, _ := os.ReadDir(home.State); len(left) != 1 || left[0].Name() != lockFile {
				t.Errorf("left behind: %v", left)
			}
		})
	}
}

func TestOneOfManyStartsWinsAndTheRestCanAttach(t *testing.T) {
	home := config.Home{State: t.TempDir()}
	winners := make(chan *Claimed, 16)
	var starts sync.WaitGroup
	for range cap(winners) {
		starts.Go(func() {
			if claimed, err := Claim(home); err == nil {
				winners <- claimed
			} else if !errors.Is(err, ErrHostRunning) {
				t.Error(err)
			} else if conn, err := DialOperator(home); err != nil {
				t.Errorf("a loser cannot attach: %v", err)
			} else {
				conn.Close()
			}
		})
	}
	starts.Wait()
	if len(winners) != 1 {
		t.Fatalf("%d hosts", len(winners))
	}
	(<-winners).Close()
}

func TestClosingTwiceSparesTheNextHost(t *testing.T) {
	home := config.Home{State: t.TempDir()}
	first := claim(t, home)
	first.Close()
	claim(t, home)
	first.Close()
	conn, err := DialClients(home)
	if err != nil {
		t.Fatal(err)
	}
	conn.Close()
}

func TestAKilledHostLeavesNothingInTheWay(t *testing.T) {
	home := config.Home{State: t.TempDir()}
	host := exec.Command(os.Args[0])
	host.Env = append(os.Environ(), "SOCKET_TEST_HOST="+home.State)
	keepAlive, _ := host.StdinPipe()
	defer keepAlive.Close()
	output, _ := host.StdoutPipe()
	if err := host.Start(); err != nil {
		t.Fatal(err)
	}
	if said, _ := bufio.NewReader(output).ReadString('\n'); said != "<nil>\n" {
		t.Fatal(said)
	}
	if _, err := Claim(home); !errors.Is(err, ErrHostRunning) {
		t.Errorf("beside a live host: %v", err)
	}
	_ = host.Process.Kill()
	_ = host.Wait()
	if _, err := os.Lstat(home.Path(clientsFile)); err != nil {
		t.Fatalf("no stale socket to test with: %v", err)
	}
	if _, err := DialClients(home); !errors.Is(err, ErrNoHost) {
		t.Errorf("a stale socket: %v", err)
	}
	claim(t, home)
}

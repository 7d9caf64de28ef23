package systemd

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/swimd/swimd/internal/wait"

	"github.com/godbus/dbus/v5"
)

const (
	service       = "org.freedesktop.systemd1"
	managerPath   = "/org/freedesktop/systemd1"
	manager       = service + ".Manager"
	unitInterface = service + ".Unit"
	properties    = "org.freedesktop.DBus.Properties"

	callTimeout = 5 * time.Second
	// The waits between tries to reach a bus that is away.
	firstRetry, lastRetry = 50 * time.Millisecond, 5 * time.Second
)

// UnitState is a unit's state in systemd's words, such as "loaded", "active", "running".
type UnitState struct{ Load, Active, Sub string }

// Up reports whether the unit is running, if only to reload.
func (s UnitState) Up() bool {
	return s.Active == "active" || s.Active == "reloading" || s.Active == "refreshing"
}

func (s UnitState) String() string {
	if s.Load != "loaded" {
		return fmt.Sprintf("%s (%s)", s.Active, s.Load)
	}
	return fmt.Sprintf("%s (%s)", s.Active, s.Sub)
}

// Units follows units of the system's manager over one connection, made on first use.
//
// It speaks D-Bus directly: go-systemd's subscriber drops updates under load
// and does not say when the bus goes away, which would leave polling.
type Units struct {
	mu  sync.Mutex
	bus *bus
}

// Follow reports a unit's state now and after each change, until ctx ends.
// While the bus is away it reports an error after each try to reach it.
func (u *Units) Follow(ctx context.Context, unit string, report func(UnitState, error)) {
	for pause := time.Duration(0); wait.For(ctx, pause) == nil; pause = min(max(2*pause, firstRetry), lastRetry) {
		b, err := u.connect(ctx)
		if err == nil {
			err = b.follow(ctx, unit, func(state UnitState) {
				pause = 0
				report(state, nil)
			})
		}
		report(UnitState{}, fmt.Errorf("cannot ask systemd about %s over D-Bus: %w", unit, err))
	}
}

// Close ends the connection. Call it once every Follow has returned.
func (u *Units) Close() {
	if u.bus != nil {
		u.bus.conn.Close()
	}
}

func (u *Units) connect(ctx context.Context) (_ *bus, err error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.bus == nil || !u.bus.conn.Connected() {
		u.bus, err = dial(ctx)
	}
	return u.bus, err
}

// bus is one connection, and who waits on it.
type bus struct {
	conn *dbus.Conn

	mu      sync.Mutex
	waiters map[chan struct{}]dbus.ObjectPath
}

func dial(ctx context.Context) (*bus, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	// The connection is shared, so ctx ends it only while it is being made.
	life, end := context.WithCancel(context.Background())
	defer context.AfterFunc(ctx, end)()
	conn, err := dbus.ConnectSystemBus(dbus.WithContext(life))
	if err != nil {
		return nil, err
	}
	// One rule for all units, since the bus limits the rules of a connection.
	err = conn.AddMatchSignal(dbus.WithMatchSender(service), dbus.WithMatchInterface(properties), dbus.WithMatchArg(0, unitInterface))
	if err == nil {
		err = conn.Object(service, managerPath).Call(manager+".Subscribe", 0).Err
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	b := &bus{conn: conn, waiters: map[chan struct{}]dbus.ObjectPath{}}
	signals := make(chan *dbus.Signal, 16)
	conn.Signal(signals)
	go b.dispatch(signals)
	return b, nil
}

// dispatch runs until the connection closes.
func (b *bus) dispatch(signals <-chan *dbus.Signal) {
	for signal := range signals {
		b.mu.Lock()
		for changed, path := range b.waiters {
			if path == signal.Path && len(changed) == 0 {
				changed <- struct{}{}
			}
		}
		b.mu.Unlock()
	}
}

// follow takes a signal as a hint to read again, so that repeats and their order do not matter.
func (b *bus) follow(ctx context.Context, unit string, report func(UnitState)) error {
	var path dbus.ObjectPath // differs from the name's own for an alias
	if err := b.call(ctx, managerPath, manager+".LoadUnit", unit).Store(&path); err != nil {
		return err
	}
	changed := make(chan struct{}, 1)
	b.mu.Lock()
	b.waiters[changed] = path
	b.mu.Unlock()
	defer func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		delete(b.waiters, changed)
	}()
	for {
		state, err := b.read(ctx, path)
		if err != nil {
			return err
		}
		report(state)
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		case <-b.conn.Context().Done():
			return errors.New("the bus closed the connection")
		}
	}
}

func (b *bus) read(ctx context.Context, path dbus.ObjectPath) (state UnitState, err error) {
	get := func(property string, value *string) error {
		return b.call(ctx, path, properties+".Get", unitInterface, property).Store(value)
	}
	if err := get("ActiveState", &state.Active); err != nil {
		return state, err
	}
	return state, errors.Join(get("SubState", &state.Sub), get("LoadState", &state.Load))
}

func (b *bus) call(ctx context.Context, path dbus.ObjectPath, method string, args ...any) *dbus.Call {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return b.conn.Object(service, path).CallWithContext(ctx, method, 0, args...)
}

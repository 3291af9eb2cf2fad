package node

import (
	"errors"

	"github.com/quoitdb/quoit/internal/persist"
)

// Shutdown starts to stop the node, and does not wait. If the data cannot be saved,
// the node runs on and refused is told why.
func (n *Node) Shutdown(options persist.StopOptions, refused func(error)) {
	if n.member == nil || options.Now {
		n.shutDown(options, refused)
		return
	}
	n.member.Leave(func() {
		n.shutDown(options, func(err error) {
			n.member.Stay()
			refused(err)
		})
	})
}

func (n *Node) shutDown(options persist.StopOptions, refused func(error)) {
	n.links.Suspend()
	n.replication.DropUnsynced() // a save would have to wait for their snapshots
	options.Now = options.Now || !n.replication.HasReplicas()
	n.keeper.PrepareToStop(options, func(err error) {
		if err != nil {
			n.links.Resume()
			refused(err)
		} else {
			n.stop(nil)
		}
	})
}

// AbortShutdown reports whether there was one that could still be called off.
func (n *Node) AbortShutdown() bool { return n.keeper.AbortStop() }

// Close is SHUTDOWN NOW FORCE, and waits.
func (n *Node) Close() {
	n.Shutdown(persist.StopOptions{Now: true, Force: true}, n.stop)
	<-n.done
}

// stop takes the node apart without saving, and does not wait. The cause may be nil.
func (n *Node) stop(cause error) {
	n.stopOnce.Do(func() {
		n.links.Suspend()
		go func() {
			// First, so that no file hears of what the rest cuts short.
			n.err = errors.Join(cause, n.keeper.Close())
			n.running.Lock()
			defer n.running.Unlock()
			n.closed = true
			n.replication.Stop()
			n.listeners.stop()
			n.member.close()
			n.engine.Close()
			n.keeper.Wait()
			n.replication.Wait()
			n.err = errors.Join(n.err, n.member.wait())
			n.keyspace.Close()
			close(n.done)
		}()
	})
}

// Done is closed when the node has stopped and released everything.
func (n *Node) Done() <-chan struct{} { return n.done }

// Err returns, once the node is Done, why it could not load its files or close its log.
func (n *Node) Err() error { return n.err }

// Unsaved returns, once the node is Done, why it was stopped by force without its dump.
func (n *Node) Unsaved() error { return n.keeper.Unsaved() }

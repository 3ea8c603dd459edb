import pickle
import sys

from benchmarks.peers import run

if sys.argv[1] == "Lattigo":
    from benchmarks.peers.lattigo import Peer
else:
    from benchmarks.peers.openfhe import Peer

plan = pickle.load(sys.stdin.buffer)
pickle.dump(run(Peer(plan), plan, int(sys.argv[2])), sys.stdout.buffer)

"""Runs the scenes and the broker's traffic in turn on one thread, and on more when one is slow.

A thread for each scene would cost more in waking and in passing the interpreter's lock than a
small scene's tracking does.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from heapq import heappop, heappush
from itertools import count
from math import inf
from threading import Event, Lock, Thread, current_thread
from time import monotonic, process_time, sleep

ROUND_S = 0.002  # of turns, between two exchanges with the broker
PATIENCE_S = 0.01  # a turn that computes for about this long is left to finish by itself
LAX_S, ALERT_S = 0.04, 60.0  # looking that often costs, so is done only after a slow turn
BLOCKED_S = 0.25  # and so is one that takes this long for any reason
IDLE_S = 0.2
GATHER_S, MANY = 0.01, 10  # with so many tasks, rounds begin at least this far apart

Exchange = Callable[[Callable[[], float]], object]


@dataclass(eq=False, slots=True)
class Task:
    turn: Callable[[], float]  # works briefly, and returns the monotonic time of its next turn
    due: float = inf
    called: bool = False  # since its last turn began
    running: bool = False


class Crew:
    """One thread leads. If a turn holds it up, a new one takes over all the other work.

    A task has one turn at a time, but not always on the same thread.

    Args:
        exchange: Sends, waits for traffic for the seconds that its argument returns, and receives.
        rouse: Ends that wait, from any thread.
    """

    def __init__(self, exchange: Exchange, rouse: Callable[[], object]) -> None:
        self._exchange, self._rouse = exchange, rouse
        self._ready: deque[Task] = deque()
        self._timers: list[tuple[float, int, Task]] = []  # a heap, with outdated ones left in it
        self._serials = count()
        self._turn: int | None = None  # the serial of the one that the leader is in
        self._lock, self._working = Lock(), Event()
        self._began = 0.0  # the latest round
        self._running = 0  # turns, on all threads
        self._stopped = False
        self._leader = self._new_leader()
        self._foreman = Thread(target=self._oversee, name="foreman", daemon=True)

    @property
    def alive(self) -> bool:
        with self._lock:
            return self._leader.is_alive() and self._foreman.is_alive()

    def start(self) -> None:
        self._leader.start()
        self._foreman.start()

    def stop(self) -> None:
        self._stopped = True
        self._working.set()
        self._rouse()

    def call(self, task: Task) -> None:
        """Give it a turn soon, from any thread."""
        if not task.called:
            with self._lock:
                self._call(task)
            self._rouse()

    def _call(self, task: Task) -> None:
        if not task.called and not task.running:
            self._ready.append(task)
        task.called = True

    def _new_leader(self) -> Thread:
        return Thread(target=self._lead, name="tracking", daemon=True)

    def _lead(self) -> None:
        while not self._stopped:
            self._exchange(self._linger)
            now = self._began = monotonic()
            with self._lock:
                while self._timers and self._timers[0][0] <= now:
                    due, _, task = heappop(self._timers)
                    if due == task.due:
                        task.due = inf
                        self._call(task)
            while self._ready and monotonic() < now + ROUND_S:
                if not self._give_turn(self._ready.popleft()):
                    self._rouse()
                    return

    def _linger(self) -> float:
        """Among many scenes, let messages gather: steps that run in a row cost a quarter less.

        Returns for how much longer to wait for traffic.
        """
        if len(self._timers) >= MANY and not self._ready:
            sleep(max(self._began + GATHER_S - monotonic(), 0))
        with self._lock:
            until = self._timers[0][0] if self._timers else inf
        return 0.0 if self._ready else min(until - monotonic(), IDLE_S)

    def _give_turn(self, task: Task) -> bool:
        """Returns whether this thread still leads."""
        with self._lock:
            task.called, task.running, self._turn = False, True, next(self._serials)
            self._running += 1
        if not self._working.is_set():
            self._working.set()
        due = task.turn()
        with self._lock:
            task.running, self._running = False, self._running - 1
            if task.called:
                self._ready.append(task)
            elif due != task.due:
                task.due = due
                if due < inf:
                    heappush(self._timers, (due, next(self._serials), task))
            if leads := self._leader is current_thread():
                self._turn = None
        return leads

    def _oversee(self) -> None:
        """It goes by CPU time, since on a busy machine more threads would only be slower still."""
        alert_until = 0.0
        while not self._stopped:
            self._working.wait()
            self._working.clear()
            turn, since, used = self._turn, monotonic(), process_time()
            sleep(PATIENCE_S if since < alert_until else LAX_S)
            while turn is not None and turn == self._turn:
                share = (process_time() - used) / max(self._running, 1)
                if share > PATIENCE_S / 2 or monotonic() > since + BLOCKED_S:
                    self._replace_leader(turn)
                    alert_until = since + ALERT_S
                else:
                    sleep(PATIENCE_S / 2)

    def _replace_leader(self, turn: int) -> None:
        with self._lock:
            if turn == self._turn:
                self._leader, self._turn = self._new_leader(), None
                self._leader.start()

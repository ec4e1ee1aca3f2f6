/* SPDX-License-Identifier: MIT */
/*
 * The protocol of tables, for spin: the programs' side as in <linux/twheel.h>, and the kernel's as
 * in kmod/core/table/table.c. Each statement is one access to shared memory, and memory is sequentially
 * consistent. Each #ifdef plants one mistake, as a rule two accesses in the wrong order, which is
 * also what a weak CPU makes of a missing barrier.
 */
#ifndef ENTRIES
#define ENTRIES 1 /* or 2 */
#endif
#ifndef PLACES
#define PLACES 1 /* or 2 */
#endif
#ifndef LAST
#define LAST 3 /* deadlines are 1 to LAST */
#endif
#define PROGRAMS 2
#define NEVER (LAST + 1)

/* The shared pages. */
byte deadline[ENTRIES], watch[ENTRIES], inbox[PLACES];
byte look_by = NEVER, overdue;

/* The kernel's own. A node is on no list (0), hashed for a time, or EXPIRED. */
#define EXPIRED 9
byte node[ENTRIES], flush_for[PROGRAMS], clock;

/* For the checks. */
#define DEAD 9
#ifdef ASYNC
bool found_due[ENTRIES]; /* since it was last armed */
#endif
byte unanswered[ENTRIES]; /* arms, less their outcomes */
byte armer[ENTRIES]; /* who set the deadline and has not returned yet, from 1; or DEAD */

inline leave(mark)
{
	armer[entry] = (armer[entry] == _pid + 1 -> mark : armer[entry]);
	entry = 0;
	time = 0;
	seen = 0;
	goto end
}

/* An alternative to each step. A system call runs to its end even if its caller is killed. */
#define or_die :: atomic { leave(DEAD) }

#ifdef ARM_READS_WATCH_FIRST
#define WATCH seen
#else
#define WATCH watch[entry]
#endif
#ifdef ARM_READS_LOOK_BY_FIRST
#define LOOK_BY seen
#else
#define LOOK_BY look_by
#endif

/* Makes calls for ever. A time of 0 is a cancel. A renewal is an arm, or nothing at all. */
active [PROGRAMS] proctype program()
{
	byte entry, time, seen;

	/* Outside the sequence below, or a jump here would make it part of the step before. */
end:	skip;
	atomic {
		select(entry : 0 .. ENTRIES - 1);
		select(time : 0 .. LAST);
#ifdef ARM_READS_WATCH_FIRST
		seen = watch[entry]
	};
	atomic {
#endif
		unanswered[entry] = unanswered[entry] + (time != 0) - (deadline[entry] != 0);
		deadline[entry] = time;
#ifdef ASYNC
		found_due[entry] = false;
#endif
		armer[entry] = _pid + 1;
		if
		:: !time -> leave(0)
		:: else
		fi
	};
	if
	:: atomic { WATCH && WATCH <= time -> leave(0) }
	:: !WATCH || WATCH > time
	or_die
	fi;
#ifdef ARM_READS_LOOK_BY_FIRST
	seen = look_by;
#endif
	do
	:: atomic { !inbox[0] -> inbox[0] = entry + 1; break }
	:: atomic { !inbox[PLACES - 1] -> inbox[PLACES - 1] = entry + 1; break }
	:: inbox[0] || inbox[PLACES - 1];
	   if
	   :: flush_for[_pid] = time; !flush_for[_pid]
	   or_die
	   fi
	or_die
	od;
	if
	:: atomic { time >= LOOK_BY -> leave(0) }
	:: time < LOOK_BY
	or_die
	fi;
	if
	:: atomic { time <= overdue -> leave(0) }
	:: time > overdue
	or_die
	fi;
	if
	:: flush_for[_pid] = time; atomic { !flush_for[_pid] -> leave(0) }
	or_die
	fi
}

#ifdef ASYNC
inline visit()
{
	watch[entry] = 0;
	atomic { found = deadline[entry]; found_due[entry] = found && found <= clock };
	atomic {
		node[entry] = (found && found <= clock -> EXPIRED : found);
#ifdef EXPIRY_KEEPS_THE_WATCH
		watch[entry] = found;
#else
		watch[entry] = (found > clock -> found : 0);
#endif
		found = 0;
		entry = 0
	}
}
#else
inline watch_entry()
{
	found = deadline[entry];
	if
	:: watch[entry] && (!found || found > watch[entry]) ->
#ifdef VISIT_READS_DEADLINE_FIRST
		found = deadline[entry];
		watch[entry] = 0
#else
		watch[entry] = 0;
		found = deadline[entry]
#endif
	:: else
	fi
}

/* An entry that is not due may be put among the events too. */
inline settle()
{
	atomic {
		watch[entry] = found;
		if
		:: node[entry] = found
		:: found -> node[entry] = EXPIRED
		fi;
		found = 0;
		entry = 0
	}
}

inline visit()
{
	watch_entry();
	settle()
}
#endif

inline empty_inbox()
{
#ifndef OVERDUE_IS_CLEARED_LAST
	overdue = 0;
#endif
	do
	:: atomic { place < PLACES && inbox[place] -> entry = inbox[place] - 1 };
	   atomic { inbox[place] = 0; place++ };
	   visit()
	:: atomic { place < PLACES && !inbox[place] -> place++ }
	:: atomic { place == PLACES -> place = 0; break }
	od;
#ifdef OVERDUE_IS_CLEARED_LAST
	overdue = 0
#endif
}

inline lower_look_by()
{
	atomic {
		if
		:: found = flush_for[caller]
		:: found = (clock + flush_for[caller] + 1) / 2
		fi;
#ifdef FLUSH_SETS_LOOK_BY_LAST
		look_by = found;
#else
		look_by = (found < look_by -> found : look_by);
#endif
		found = 0
	}
}

#ifdef READ_CLAIMS_BY_A_STORE
#define UNCHANGED true
#else
#define UNCHANGED (deadline[entry] == found)
#endif

inline read()
{
	found = deadline[entry];
	if
	:: found && found <= clock ->
#if !defined(READ_CLAIMS_FIRST) && !defined(FAILED_CLAIM_IS_NO_BARRIER)
		watch[entry] = 0;
#endif
		if
		:: atomic {
			UNCHANGED -> deadline[entry] = 0;
#ifdef FAILED_CLAIM_IS_NO_BARRIER
			watch[entry] = 0;
#endif
			unanswered[entry]--
		   };
		   atomic { watch[entry] = 0; node[entry] = 0; found = 0; entry = 0 }
#ifdef FAILED_CLAIM_IS_NO_BARRIER
		/* The kernel sees its own clearing of the watch, and nobody else does yet. */
		:: atomic { !UNCHANGED -> found = deadline[entry] }; settle()
#else
		:: atomic { !UNCHANGED -> found = 0 }; visit()
#endif
		fi
	:: else -> visit()
	fi
}

#define is_due(entry) (node[entry] && node[entry] <= clock)
#define is_readable (node[0] == EXPIRED || node[ENTRIES - 1] == EXPIRED)
#define has_work (look_by <= clock || is_due(0) || is_due(ENTRIES - 1))

/* The kernel has done all that it means to by this time. */
inline check_promises()
{
	for (entry : 0 .. ENTRIES - 1) {
		/* Every arm has one outcome. */
		assert(unanswered[entry] == (deadline[entry] != 0));
		/* None is late, once its call has returned: the next read finds it. */
		assert(!deadline[entry] || deadline[entry] > clock || armer[entry] ||
		       node[entry] == EXPIRED || (overdue && is_readable))
#ifdef ASYNC
		assert(!deadline[entry] || deadline[entry] > clock || armer[entry] ||
		       found_due[entry])
#endif
	}
	entry = 0
}

/* One process, because all of this happens under one lock. Readers come when they please. */
active proctype kernel()
{
	byte entry, found, place, caller;

end:	do
	:: atomic {
		if
		:: flush_for[0] -> caller = 0
		:: flush_for[1] -> caller = 1
		fi
	   };
#ifdef FLUSH_SETS_LOOK_BY_LAST
	   empty_inbox();
	   lower_look_by();
#else
	   lower_look_by();
	   empty_inbox();
#endif
	   atomic {
#ifndef ASYNC
		overdue = (flush_for[caller] <= clock && is_readable -> clock : 0);
#endif
		flush_for[caller] = 0;
		caller = 0
	   }
#ifdef LOOK_BY_IS_CLEARED_LAST
	:: look_by <= clock -> empty_inbox(); look_by = NEVER
#else
	:: atomic { look_by <= clock -> look_by = NEVER }; empty_inbox()
#endif
	:: atomic {
		if
		:: is_due(0) -> entry = 0
		:: is_due(ENTRIES - 1) -> entry = ENTRIES - 1
		fi
	   };
	   visit()
	:: overdue -> empty_inbox() /* as a read does first */
	:: atomic {
		if
		:: !overdue && node[0] == EXPIRED -> entry = 0
		:: !overdue && node[ENTRIES - 1] == EXPIRED -> entry = ENTRIES - 1
		fi
	   };
	   read()
	:: atomic { !has_work -> check_promises(); clock = clock + (clock < LAST) }
	:: atomic { clock -> clock-- }
	od
}

; What the C functions of ring programs share. It keeps no state.

; Each thread's part of the workspace starts with this: its handle; the steps, roots and shared
; words; where the steps end; and the size of its own words, which follow at byte 64.
%ren.worker = type { ptr, ptr, ptr, ptr, i64, i64 }

declare ptr @memset(ptr, i32, i64)
declare i32 @pthread_create(ptr, ptr, ptr, ptr)
declare i32 @pthread_join(ptr, ptr)

; Whether any region from `%first_written` on shares a byte with an earlier one.
define internal i1 @ren.overlap(ptr %starts, ptr %sizes, i64 %first_written, i64 %count) nounwind #0 {
entry:
  br label %next_written
next_written:
  %i = phi i64 [ %first_written, %entry ], [ %i.next, %next_other ]
  %i.next = add i64 %i, 1
  %finished = icmp eq i64 %i, %count
  br i1 %finished, label %apart, label %written
written:
  %start.at = getelementptr i64, ptr %starts, i64 %i
  %size.at = getelementptr i64, ptr %sizes, i64 %i
  %start = load i64, ptr %start.at
  %size = load i64, ptr %size.at
  br label %next_other
next_other:
  %j = phi i64 [ 0, %written ], [ %j.next, %other ]
  %j.next = add i64 %j, 1
  %seen_all = icmp eq i64 %j, %i
  br i1 %seen_all, label %next_written, label %other
other:
  %other.start.at = getelementptr i64, ptr %starts, i64 %j
  %other.size.at = getelementptr i64, ptr %sizes, i64 %j
  %other.start = load i64, ptr %other.start.at
  %other.size = load i64, ptr %other.size.at
  %ahead = sub i64 %other.start, %start
  %behind = sub i64 %start, %other.start
  %holds = icmp ult i64 %ahead, %size
  %is_held = icmp ult i64 %behind, %other.size
  %clash = or i1 %holds, %is_held
  br i1 %clash, label %overlapping, label %next_other
overlapping:
  ret i1 true
apart:
  ret i1 false
}

; Eight bytes at a time, so one or two words. A row's limit holds its largest residue in each word.
; In the result, a word's top bit is set if some word of the poly is larger than that.
define internal i64 @ren.excess(ptr %poly, ptr %limits, i64 %rows, i64 %row_size) nounwind noinline #0 {
entry:
  br label %row
row:
  %i = phi i64 [ 0, %entry ], [ %i.next, %row_done ]
  %earlier = phi i64 [ 0, %entry ], [ %bits.next, %row_done ]
  %limit.at = getelementptr i64, ptr %limits, i64 %i
  %limit = load i64, ptr %limit.at
  %offset = mul i64 %i, %row_size
  %start = getelementptr i64, ptr %poly, i64 %offset
  br label %entries
entries:
  %j = phi i64 [ 0, %row ], [ %j.next, %entries ]
  %bits = phi i64 [ %earlier, %row ], [ %bits.next, %entries ]
  %words.at = getelementptr i64, ptr %start, i64 %j
  %words = load i64, ptr %words.at, align 4
  %room = sub i64 %limit, %words
  %signs = or i64 %room, %words
  %bits.next = or i64 %bits, %signs
  %j.next = add i64 %j, 1
  %row_ends = icmp eq i64 %j.next, %row_size
  br i1 %row_ends, label %row_done, label %entries
row_done:
  %i.next = add i64 %i, 1
  %poly_ends = icmp eq i64 %i.next, %rows
  br i1 %poly_ends, label %done, label %row
done:
  ret i64 %bits.next
}

define internal ptr @ren.work(ptr %worker) nounwind #0 {
  %job = load %ren.worker, ptr %worker
  %steps = extractvalue %ren.worker %job, 1
  %roots = extractvalue %ren.worker %job, 2
  %shared = extractvalue %ren.worker %job, 3
  %end = extractvalue %ren.worker %job, 4
  %size = extractvalue %ren.worker %job, 5
  %own = getelementptr i8, ptr %worker, i64 64
  %scratch = getelementptr i8, ptr %own, i64 %size
  call ptr @memset(ptr %own, i32 0, i64 %size)
  call i64 @ren$walk(ptr %steps, ptr %roots, ptr %shared, ptr %own, ptr %scratch, i64 0, i64 %end, i64 -1)
  ret ptr null
}

; Runs the job of the first worker, here and on further threads. If no more can be started,
; those that have been do all the work.
define internal void @ren.work_together(ptr %workers, i64 %stride, i64 %threads) nounwind #0 {
entry:
  %job = load %ren.worker, ptr %workers
  br label %next_start
next_start:
  %started = phi i64 [ 1, %entry ], [ %one_more, %start ]
  %enough = icmp eq i64 %started, %threads
  br i1 %enough, label %work, label %start
start:
  %offset = mul i64 %started, %stride
  %worker = getelementptr i8, ptr %workers, i64 %offset
  store %ren.worker %job, ptr %worker
  %error = call i32 @pthread_create(ptr %worker, ptr null, ptr @ren.work, ptr %worker)
  %failed = icmp ne i32 %error, 0
  %one_more = add i64 %started, 1
  br i1 %failed, label %work, label %next_start
work:
  call ptr @ren.work(ptr %workers)
  br label %next_join
next_join:
  %joined = phi i64 [ 1, %work ], [ %joined.next, %join ]
  %alone = icmp eq i64 %joined, %started
  br i1 %alone, label %done, label %join
join:
  %handle.offset = mul i64 %joined, %stride
  %handle.at = getelementptr i8, ptr %workers, i64 %handle.offset
  %handle = load ptr, ptr %handle.at
  call i32 @pthread_join(ptr %handle, ptr null)
  %joined.next = add i64 %joined, 1
  br label %next_join
done:
  ret void
}

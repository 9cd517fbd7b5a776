; pnacl version 1
; pnacl kind program
; pnacl source-triple "wasm32-unknown-wasi"
; pnacl int-bits 32
; pnacl entry @_start
; pnacl keep @_start
; pnacl keep @pnacl.tls
; pnacl native @_start void ()
; pnacl native @__imported_wasi_snapshot_preview1_args_get i32 (i32, i32)
; pnacl native @__imported_wasi_snapshot_preview1_args_sizes_get i32 (i32, i32)
; pnacl native @__imported_wasi_snapshot_preview1_fd_write i32 (i32, i32, i32, i32)
; pnacl native @__imported_wasi_snapshot_preview1_proc_exit void (i32)
; pnacl native @pnacl.target.wasm.memory.grow.i32 i32 (i32, i32)
; pnacl wasm-import @__imported_wasi_snapshot_preview1_args_get "wasi_snapshot_preview1" "args_get"
; pnacl wasm-import @__imported_wasi_snapshot_preview1_args_sizes_get "wasi_snapshot_preview1" "args_sizes_get"
; pnacl wasm-import @__imported_wasi_snapshot_preview1_fd_write "wasi_snapshot_preview1" "fd_write"
; pnacl wasm-import @__imported_wasi_snapshot_preview1_proc_exit "wasi_snapshot_preview1" "proc_exit"
; pnacl wasm-export @_start "_start"
target datalayout = "e-p:32:32-i64:64-n32"
target triple = "le32-unknown-nacl"

@.str = internal constant [8 x i8] c"stored\0A\00", align 1
@word = internal global i32 ptrtoint ([8 x i8]* @.str to i32), align 4
@started = internal global [4 x i8] zeroinitializer, align 4
@pnacl.construct.started = internal global [1 x i8] zeroinitializer, align 1
@_start.started = internal global [4 x i8] zeroinitializer, align 4
@counts = internal global [8 x i8] c"\01\00\00\00\02\00\00\00", align 4
@heap.BrkAllocator.global.zigc = internal global [172 x i8] zeroinitializer, align 4
@head = internal global [4 x i8] zeroinitializer, align 4
@slot = internal global [4 x i8] zeroinitializer, align 4
@builtin = internal global [260 x i8] zeroinitializer, align 4
@pnacl.tls = internal global <{ [4 x i8], [4 x i8] }> <{ [4 x i8] c"\05\00\00\00", [4 x i8] zeroinitializer }>, align 4

declare i32 @llvm.nacl.atomic.load.i32(i32*, i32)
declare void @llvm.nacl.atomic.store.i32(i32, i32*, i32)
declare void @llvm.trap()
declare i32 @__imported_wasi_snapshot_preview1_args_get(i32, i32)
declare i32 @__imported_wasi_snapshot_preview1_args_sizes_get(i32, i32)
declare i32 @__imported_wasi_snapshot_preview1_fd_write(i32, i32, i32, i32)
declare void @__imported_wasi_snapshot_preview1_proc_exit(i32)
declare i32 @llvm.ctlz.i32(i32, i1)
declare i32 @pnacl.target.wasm.memory.grow.i32(i32, i32)
declare i8* @llvm.nacl.read.tp()

define internal void @start() {
v0:
  %t0 = ptrtoint [4 x i8]* @started to i32
  %t1 = inttoptr i32 %t0 to i32*
  call void @llvm.nacl.atomic.store.i32(i32 7, i32* %t1, i32 6)
  ret void
}

define internal void @finish() {
v0:
  %t1 = ptrtoint i32* @word to i32
  %t2 = inttoptr i32 %t1 to i32*
  %t0 = call i32 @llvm.nacl.atomic.load.i32(i32* %t2, i32 6)
  %v2 = call i32 @write(i32 1, i32 %t0, i32 7)
  ret void
}

define internal i32 @__main_argc_argv(i32 %v0, i32 %v1) {
v2:
  %pnacl.tp.0.ptr = call i8* @llvm.nacl.read.tp()
  %pnacl.tp.0 = ptrtoint i8* %pnacl.tp.0.ptr to i32
  %t5 = add i32 %pnacl.tp.0, 0
  %t6 = inttoptr i32 %t5 to i32*
  %t7 = ptrtoint [8 x i8]* @counts to i32
  %t9 = ptrtoint [4 x i8]* @started to i32
  %t10 = inttoptr i32 %t9 to i32*
  %t11 = ptrtoint [8 x i8]* @counts to i32
  %t4 = alloca i8, i32 8, align 8
  %t13 = ptrtoint i8* %t4 to i32
  %t14 = bitcast i8* %t4 to i32*
  %v4 = load i32, i32* %t6, align 1
  %v5 = add i32 %v4, %v0
  store i32 %v5, i32* %t6, align 1
  %v6 = call i32 @shifted(i32 %v0, i32 3)
  %v7 = call i32 @shifted(i32 2, i32 %v0)
  %v8 = add i32 %v7, %v6
  %t0 = add i32 %t7, 4
  %t8 = inttoptr i32 %t0 to i32*
  store i32 %v8, i32* %t8, align 1
  %t1 = call i32 @llvm.nacl.atomic.load.i32(i32* %t10, i32 6)
  %v10 = load i32, i32* %t6, align 1
  %v11 = add i32 %v10, %t1
  %t2 = add i32 %t11, 4
  %t12 = inttoptr i32 %t2 to i32*
  %v12 = load i32, i32* %t12, align 1
  %v13 = add i32 %v11, %v12
  %v14 = add i32 %v0, 39
  call void @scaled(i32 %t13, i32 0, i32 768, i32 %v14)
  %t3 = load i32, i32* %t14, align 1
  %v16 = sitofp i32 %v0 to double
  %v17 = fmul double %v16, 1.450000e+01
  %v18 = call i32 @rounded(double %v17)
  %v20 = add i32 %v13, %t3
  %v21 = add i32 %v20, %v18
  ret i32 %v21
}

define internal void @pnacl.handler.2(i32 %a0) {
entry:
  call void @finish()
  ret void
}

define internal void @pnacl.construct() {
entry:
  %flag = ptrtoint [1 x i8]* @pnacl.construct.started to i32
  %flag.ptr = inttoptr i32 %flag to i8*
  %started = load i8, i8* %flag.ptr, align 1
  %first = icmp eq i8 %started, 0
  br i1 %first, label %run, label %done
run:
  store i8 1, i8* %flag.ptr, align 1
  call void @start()
  %pnacl.handler.2 = ptrtoint void (i32)* @pnacl.handler.2 to i32
  %pnacl.handler.2.failed = call i32 @__cxa_atexit(i32 %pnacl.handler.2, i32 0, i32 0)
  br label %done
done:
  ret void
}

define void @_start() {
v0:
  %t1 = ptrtoint [4 x i8]* @_start.started to i32
  %t2 = inttoptr i32 %t1 to i32*
  %t0 = call i32 @llvm.nacl.atomic.load.i32(i32* %t2, i32 6)
  %v2 = icmp eq i32 %t0, 0
  br i1 %v2, label %v4, label %v3
v3:
  call void @llvm.trap()
  unreachable
v4:
  call void @llvm.nacl.atomic.store.i32(i32 1, i32* %t2, i32 6)
  call void @pnacl.construct()
  %v5 = call i32 @__main_void()
  call void @__wasm_call_dtors()
  %v6 = icmp eq i32 %v5, 0
  br i1 %v6, label %v8, label %v7
v7:
  call void @__wasi_proc_exit(i32 %v5)
  unreachable
v8:
  ret void
}

define internal i32 @shifted(i32 %v0, i32 %v1) {
v2:
  %v3 = shl i32 %v0, %v1
  ret i32 %v3
}

define internal void @scaled(i32 %result, i32 %t0, i32 %t1, i32 %v1) {
v2:
  %t14 = inttoptr i32 %result to i32*
  %t2 = and i32 %v1, 31
  %t3 = xor i32 %t2, 31
  %t4 = lshr i32 %t0, %t2
  %t5 = shl i32 %t1, 1
  %t6 = shl i32 %t5, %t3
  %t7 = or i32 %t4, %t6
  %t8 = lshr i32 %t1, %t2
  %t9 = and i32 %v1, 32
  %t10 = icmp ne i32 %t9, 0
  %t11 = select i1 %t10, i32 %t8, i32 %t7
  %t12 = select i1 %t10, i32 0, i32 %t8
  store i32 %t11, i32* %t14, align 1
  %t13 = add i32 %result, 4
  %t15 = inttoptr i32 %t13 to i32*
  store i32 %t12, i32* %t15, align 1
  ret void
}

define internal i32 @rounded(double %v0) {
v1:
  %v2 = fptosi double %v0 to i32
  ret i32 %v2
}

define internal i32 @write(i32 %v0, i32 %v1, i32 %v2) {
v3:
  %pnacl.tp.1.ptr = call i8* @llvm.nacl.read.tp()
  %pnacl.tp.1 = ptrtoint i8* %pnacl.tp.1.ptr to i32
  %t6 = add i32 %pnacl.tp.1, 4
  %t7 = inttoptr i32 %t6 to i32*
  %v4 = alloca i8, i32 8, align 4
  %t2 = bitcast i8* %v4 to i32*
  %t3 = ptrtoint i8* %v4 to i32
  %v5 = alloca i8, i32 4, align 4
  %t5 = ptrtoint i8* %v5 to i32
  %t8 = bitcast i8* %v5 to i32*
  store i32 %v1, i32* %t2, align 1
  %v6 = add i32 %t3, 4
  %t4 = inttoptr i32 %v6 to i32*
  store i32 %v2, i32* %t4, align 1
  %t0 = call i32 @__wasi_fd_write(i32 %v0, i32 %t3, i32 1, i32 %t5)
  %t1 = trunc i32 %t0 to i16
  %v8 = icmp eq i16 %t1, 0
  br i1 %v8, label %v14, label %v9
v9:
  %v10 = icmp eq i16 %t1, 76
  %v11 = select i1 %v10, i16 8, i16 %t1
  %v12 = zext i16 %v11 to i32
  store i32 %v12, i32* %t7, align 1
  br label %v16
v14:
  %v15 = load i32, i32* %t8, align 1
  br label %v16
v16:
  %v17 = phi i32 [ -1, %v9 ], [ %v15, %v14 ]
  ret i32 %v17
}

define internal i32 @__main_void() {
v0:
  %v1 = alloca i8, i32 4, align 4
  %t5 = ptrtoint i8* %v1 to i32
  %t7 = bitcast i8* %v1 to i32*
  %v2 = alloca i8, i32 4, align 4
  %t4 = ptrtoint i8* %v2 to i32
  %t6 = bitcast i8* %v2 to i32*
  %t0 = call i32 @__wasi_args_sizes_get(i32 %t4, i32 %t5)
  %t1 = trunc i32 %t0 to i16
  %v4 = icmp eq i16 %t1, 0
  br i1 %v4, label %v6, label %v5
v5:
  call void @_Exit(i32 71)
  unreachable
v6:
  %v7 = load i32, i32* %t6, align 1
  %v8 = add i32 %v7, 1
  %v9 = icmp eq i32 %v8, 0
  br i1 %v9, label %v10, label %v11
v10:
  call void @_Exit(i32 70)
  unreachable
v11:
  %v12 = load i32, i32* %t7, align 1
  %v13 = call i32 @c.malloc.malloc.zigc(i32 %v12)
  %v14 = icmp eq i32 %v13, 0
  br i1 %v14, label %v15, label %v16
v15:
  call void @_Exit(i32 70)
  unreachable
v16:
  %v17 = call i32 @c.malloc.calloc.zigc(i32 %v8, i32 4)
  %v18 = icmp eq i32 %v17, 0
  br i1 %v18, label %v19, label %v20
v19:
  call void @c.malloc.free.zigc(i32 %v13)
  call void @_Exit(i32 70)
  unreachable
v20:
  %t2 = call i32 @__wasi_args_get(i32 %v17, i32 %v13)
  %t3 = trunc i32 %t2 to i16
  %v22 = icmp eq i16 %t3, 0
  br i1 %v22, label %v24, label %v23
v23:
  call void @c.malloc.free.zigc(i32 %v13)
  call void @c.malloc.free.zigc(i32 %v17)
  call void @_Exit(i32 71)
  unreachable
v24:
  %v25 = load i32, i32* %t6, align 1
  %v26 = call i32 @__main_argc_argv(i32 %v25, i32 %v17)
  ret i32 %v26
}

define internal void @dummy() {
v0:
  ret void
}

define internal void @__wasm_call_dtors() {
v0:
  call void @__funcs_on_exit()
  call void @dummy()
  ret void
}

define internal i32 @__wasi_args_get(i32 %v0, i32 %v1) {
v2:
  %v5 = call i32 @__imported_wasi_snapshot_preview1_args_get(i32 %v0, i32 %v1)
  %v6 = trunc i32 %v5 to i16
  %t0 = zext i16 %v6 to i32
  ret i32 %t0
}

define internal i32 @__wasi_args_sizes_get(i32 %v0, i32 %v1) {
v2:
  %v5 = call i32 @__imported_wasi_snapshot_preview1_args_sizes_get(i32 %v0, i32 %v1)
  %v6 = trunc i32 %v5 to i16
  %t0 = zext i16 %v6 to i32
  ret i32 %t0
}

define internal i32 @__wasi_fd_write(i32 %v0, i32 %v1, i32 %v2, i32 %v3) {
v4:
  %v7 = call i32 @__imported_wasi_snapshot_preview1_fd_write(i32 %v0, i32 %v1, i32 %v2, i32 %v3)
  %v8 = trunc i32 %v7 to i16
  %t0 = zext i16 %v8 to i32
  ret i32 %t0
}

define internal void @__wasi_proc_exit(i32 %v0) {
v1:
  call void @__imported_wasi_snapshot_preview1_proc_exit(i32 %v0)
  unreachable
}

define internal void @_Exit(i32 %v0) {
v1:
  call void @__wasi_proc_exit(i32 %v0)
  unreachable
}

define internal i32 @c.malloc.malloc.zigc(i32 %v0) {
v1:
  %pnacl.tp.2.ptr = call i8* @llvm.nacl.read.tp()
  %pnacl.tp.2 = ptrtoint i8* %pnacl.tp.2.ptr to i32
  %t7 = add i32 %pnacl.tp.2, 4
  %t8 = inttoptr i32 %t7 to i32*
  %v2 = add i32 %v0, 16
  %t0 = call i32 @heap.BrkAllocator.alloc.zigc(i32 %v2, i32 4)
  %.not = icmp eq i32 %t0, 0
  br i1 %.not, label %v10, label %v4
common.ret:
  %common.ret.op = phi i32 [ 0, %v10 ], [ %v5, %v4 ]
  ret i32 %common.ret.op
v4:
  %v5 = add i32 %t0, 16
  %v6 = add i32 %t0, 8
  %t5 = inttoptr i32 %v6 to i32*
  %t1 = lshr i32 %v0, 27
  %t2 = shl i32 %v0, 5
  %t3 = or i32 %t2, 4
  store i32 %t3, i32* %t5, align 1
  %t4 = add i32 %v6, 4
  %t6 = inttoptr i32 %t4 to i32*
  store i32 %t1, i32* %t6, align 1
  br label %common.ret
v10:
  store i32 48, i32* %t8, align 1
  br label %common.ret
}

define internal i32 @heap.BrkAllocator.alloc.zigc(i32 %v0, i32 %t0) {
v2:
  %t31 = ptrtoint [172 x i8]* @heap.BrkAllocator.global.zigc to i32
  %t1 = and i32 %t0, 31
  %t2 = add i32 %v0, 4
  %t3 = icmp ult i32 %t2, %v0
  %t4 = select i1 %t3, i32 -1, i32 %t2
  %v5 = shl i32 1, %t1
  %t5 = icmp ugt i32 %t4, %v5
  %t6 = select i1 %t5, i32 %t4, i32 %v5
  %v7 = add i32 %t6, -1
  %v8 = call i32 @llvm.ctlz.i32(i32 %v7, i1 false)
  %.not.not.i = icmp eq i32 %v8, 0
  br i1 %.not.not.i, label %common.ret, label %v9
v9:
  %v10 = trunc i32 %v8 to i16
  %v11 = sub i16 32, %v10
  %t7 = zext i16 %v11 to i32
  %t8 = and i32 %t7, 31
  %t9 = shl i32 1, %t8
  %t10 = and i32 %t7, 32
  %t11 = icmp ne i32 %t10, 0
  %t12 = select i1 %t11, i32 0, i32 %t9
  %v15 = zext i16 %v11 to i32
  %v16 = add i32 %v15, -3
  %v17 = icmp ult i32 %v16, 13
  br i1 %v17, label %v18, label %v21
common.ret:
  %common.ret.op = phi i32 [ 0, %v63 ], [ %common.ret.op.i, %heap.BrkAllocator.allocBigPages.exit ], [ %v46, %v45 ], [ 0, %v2 ]
  ret i32 %common.ret.op
v18:
  %t13 = add i32 %t31, 52
  %t14 = shl i32 %v16, 2
  %t15 = add i32 %t13, %t14
  %t32 = inttoptr i32 %t15 to i32*
  %v20 = load i32, i32* %t32, align 1
  %.not = icmp eq i32 %v20, 0
  br i1 %.not, label %v53, label %v48
v21:
  %v22 = add i32 %t6, 65539
  %v23 = lshr i32 %v22, 16
  %v24 = add i32 %v23, -1
  %v25 = call i32 @llvm.ctlz.i32(i32 %v24, i1 false)
  %v26 = trunc i32 %v25 to i16
  %v27 = sub i16 32, %v26
  %t16 = zext i16 %v27 to i32
  %t17 = and i32 %t16, 31
  %t18 = shl i32 1, %t17
  %t19 = and i32 %t16, 32
  %t20 = icmp ne i32 %t19, 0
  %t21 = select i1 %t20, i32 0, i32 %t18
  %v31 = zext i16 %v27 to i32
  %t22 = add i32 %t31, 104
  %t23 = shl i32 %v31, 2
  %t24 = add i32 %t22, %t23
  %t33 = inttoptr i32 %t24 to i32*
  %v33 = load i32, i32* %t33, align 1
  %.not.i = icmp eq i32 %v33, 0
  br i1 %.not.i, label %v40, label %v34
v34:
  %v35 = shl i32 %t21, 16
  %v36 = add i32 %v35, -4
  %v37 = add i32 %v36, %v33
  %t34 = inttoptr i32 %v37 to i32*
  %v39 = load i32, i32* %t34, align 1
  store i32 %v39, i32* %t33, align 1
  br label %heap.BrkAllocator.allocBigPages.exit
v40:
  %t25 = call i32 @pnacl.target.wasm.memory.grow.i32(i32 0, i32 %t21)
  %v42 = icmp eq i32 %t25, -1
  %v43 = shl i32 %t25, 16
  %spec.select.i = select i1 %v42, i32 0, i32 %v43
  br label %heap.BrkAllocator.allocBigPages.exit
heap.BrkAllocator.allocBigPages.exit:
  %common.ret.op.i = phi i32 [ %v33, %v34 ], [ %spec.select.i, %v40 ]
  br label %common.ret
v45:
  %v46 = phi i32 [ %v20, %v48 ], [ %common.ret.op.i47, %v69 ], [ %v55, %v67 ]
  br label %common.ret
v48:
  %v49 = add i32 %t12, -4
  %v50 = add i32 %v49, %v20
  %t35 = inttoptr i32 %v50 to i32*
  %v52 = load i32, i32* %t35, align 1
  store i32 %v52, i32* %t32, align 1
  br label %v45
v53:
  %t26 = shl i32 %v16, 2
  %t27 = add i32 %t31, %t26
  %t36 = inttoptr i32 %t27 to i32*
  %v55 = load i32, i32* %t36, align 1
  %v56 = and i32 %v55, 65535
  %v57 = icmp eq i32 %v56, 0
  br i1 %v57, label %v58, label %v67
v58:
  %t28 = add i32 %t31, 104
  %t37 = inttoptr i32 %t28 to i32*
  %v59 = load i32, i32* %t37, align 1
  %.not.i3 = icmp eq i32 %v59, 0
  br i1 %.not.i3, label %v63, label %heap.BrkAllocator.allocBigPages.exit6.thread5
heap.BrkAllocator.allocBigPages.exit6.thread5:
  %v60 = add i32 %v59, 65532
  %t38 = inttoptr i32 %v60 to i32*
  %v62 = load i32, i32* %t38, align 1
  %t29 = add i32 %t31, 104
  %t39 = inttoptr i32 %t29 to i32*
  store i32 %v62, i32* %t39, align 1
  br label %v69
v63:
  %t30 = call i32 @pnacl.target.wasm.memory.grow.i32(i32 0, i32 1)
  %v65 = shl i32 %t30, 16
  %v66 = add i32 %t30, 1
  %or.cond = icmp ult i32 %v66, 2
  br i1 %or.cond, label %common.ret, label %v69
v67:
  %v68 = add i32 %v55, %t12
  store i32 %v68, i32* %t36, align 1
  br label %v45
v69:
  %common.ret.op.i47 = phi i32 [ %v59, %heap.BrkAllocator.allocBigPages.exit6.thread5 ], [ %v65, %v63 ]
  %v70 = add i32 %common.ret.op.i47, %t12
  store i32 %v70, i32* %t36, align 1
  br label %v45
}

define internal i32 @c.malloc.calloc.zigc(i32 %v0, i32 %v1) {
v2:
  %pnacl.tp.3.ptr = call i8* @llvm.nacl.read.tp()
  %pnacl.tp.3 = ptrtoint i8* %pnacl.tp.3.ptr to i32
  %t22 = add i32 %pnacl.tp.3, 4
  %t23 = inttoptr i32 %t22 to i32*
  %t0 = mul i32 %v0, %v1
  %t1 = and i32 %v0, 65535
  %t2 = lshr i32 %v0, 16
  %t3 = and i32 %v1, 65535
  %t4 = lshr i32 %v1, 16
  %t5 = mul i32 %t2, %t3
  %t6 = xor i32 %t0, -1
  %t7 = lshr i32 %t6, 16
  %t8 = add i32 %t5, %t7
  %t9 = mul i32 %t1, %t4
  %t10 = mul i32 %t2, %t4
  %t11 = lshr i32 %t8, 1
  %t12 = lshr i32 %t9, 1
  %t13 = add i32 %t11, %t12
  %t14 = lshr i32 %t13, 15
  %t15 = add i32 %t10, %t14
  %t16 = icmp ne i32 %t15, 0
  br i1 %t16, label %common.ret.sink.split, label %v5
v5:
  %v7 = add i32 %t0, 16
  %t17 = call i32 @heap.BrkAllocator.alloc.zigc(i32 %v7, i32 4)
  %.not.i = icmp eq i32 %t17, 0
  br i1 %.not.i, label %common.ret.sink.split, label %v9
common.ret.sink.split:
  store i32 48, i32* %t23, align 1
  br label %common.ret
common.ret:
  %common.ret.op = phi i32 [ %v10, %v9 ], [ 0, %common.ret.sink.split ], [ %v10, %.lr.ph ], [ %v10, %.lr.ph.prol.loopexit ]
  ret i32 %common.ret.op
v9:
  %v10 = add i32 %t17, 16
  %v11 = add i32 %t17, 8
  %t24 = inttoptr i32 %v11 to i32*
  %t18 = lshr i32 %t0, 27
  %t19 = shl i32 %t0, 5
  %t20 = or i32 %t19, 4
  store i32 %t20, i32* %t24, align 1
  %t21 = add i32 %v11, 4
  %t25 = inttoptr i32 %t21 to i32*
  store i32 %t18, i32* %t25, align 1
  %v15 = add i32 %v10, %t0
  %.not28 = icmp eq i32 %t0, 0
  br i1 %.not28, label %common.ret, label %.lr.ph.preheader
.lr.ph.preheader:
  %xtraiter = and i32 %t0, 7
  %lcmp.mod.not = icmp eq i32 %xtraiter, 0
  br i1 %lcmp.mod.not, label %.lr.ph.prol.loopexit, label %.lr.ph.prol
.lr.ph.prol:
  %v16 = phi i32 [ %v17, %.lr.ph.prol ], [ %v10, %.lr.ph.preheader ]
  %prol.iter = phi i32 [ %prol.iter.next, %.lr.ph.prol ], [ 0, %.lr.ph.preheader ]
  %t26 = inttoptr i32 %v16 to i8*
  store i8 0, i8* %t26, align 1
  %v17 = add i32 %v16, 1
  %prol.iter.next = add i32 %prol.iter, 1
  %prol.iter.cmp.not = icmp eq i32 %prol.iter.next, %xtraiter
  br i1 %prol.iter.cmp.not, label %.lr.ph.prol.loopexit, label %.lr.ph.prol
.lr.ph.prol.loopexit:
  %.unr = phi i32 [ %v10, %.lr.ph.preheader ], [ %v17, %.lr.ph.prol ]
  %v18 = icmp ult i32 %t0, 8
  br i1 %v18, label %common.ret, label %.lr.ph
.lr.ph:
  %v19 = phi i32 [ %v27, %.lr.ph ], [ %.unr, %.lr.ph.prol.loopexit ]
  %t27 = inttoptr i32 %v19 to i8*
  store i8 0, i8* %t27, align 1
  %v20 = add i32 %v19, 1
  %t28 = inttoptr i32 %v20 to i8*
  store i8 0, i8* %t28, align 1
  %v21 = add i32 %v19, 2
  %t29 = inttoptr i32 %v21 to i8*
  store i8 0, i8* %t29, align 1
  %v22 = add i32 %v19, 3
  %t30 = inttoptr i32 %v22 to i8*
  store i8 0, i8* %t30, align 1
  %v23 = add i32 %v19, 4
  %t31 = inttoptr i32 %v23 to i8*
  store i8 0, i8* %t31, align 1
  %v24 = add i32 %v19, 5
  %t32 = inttoptr i32 %v24 to i8*
  store i8 0, i8* %t32, align 1
  %v25 = add i32 %v19, 6
  %t33 = inttoptr i32 %v25 to i8*
  store i8 0, i8* %t33, align 1
  %v26 = add i32 %v19, 7
  %t34 = inttoptr i32 %v26 to i8*
  store i8 0, i8* %t34, align 1
  %v27 = add i32 %v19, 8
  %.not2.7 = icmp eq i32 %v27, %v15
  br i1 %.not2.7, label %common.ret, label %.lr.ph
}

define internal void @c.malloc.free.zigc(i32 %v0) {
v1:
  %t24 = ptrtoint [172 x i8]* @heap.BrkAllocator.global.zigc to i32
  %.not = icmp eq i32 %v0, 0
  br i1 %.not, label %common.ret, label %v2
common.ret:
  ret void
v2:
  %v3 = add i32 %v0, -8
  %t22 = inttoptr i32 %v3 to i32*
  %.val.0 = load i32, i32* %t22, align 1
  %t0 = add i32 %v3, 4
  %t23 = inttoptr i32 %t0 to i32*
  %.val.1 = load i32, i32* %t23, align 1
  %t1 = lshr i32 %.val.0, 5
  %t2 = shl i32 %.val.1, 27
  %t3 = or i32 %t1, %t2
  %v8 = and i32 %.val.0, 31
  %v9 = shl i32 1, %v8
  %v10 = sub i32 0, %v9
  %v11 = add i32 %v0, %v10
  %v12 = add i32 %t3, 4
  %v13 = add i32 %v12, %v9
  %v14 = add i32 %v13, -1
  %v15 = call i32 @llvm.ctlz.i32(i32 %v14, i1 false)
  %.not.not.i.i.i = icmp ne i32 %v15, 0
  %v17 = icmp ult i32 %v13, 32769
  br i1 %v17, label %v18, label %v31
v18:
  %v19 = trunc i32 %v15 to i16
  %v20 = sub i16 32, %v19
  %v21 = zext i16 %v20 to i32
  %t4 = zext i16 %v20 to i32
  %t5 = and i32 %t4, 31
  %t6 = shl i32 1, %t5
  %t7 = and i32 %t4, 32
  %t8 = icmp ne i32 %t7, 0
  %t9 = select i1 %t8, i32 0, i32 %t6
  %v25 = add i32 %v11, -4
  %v26 = add i32 %v25, %t9
  %t26 = inttoptr i32 %v26 to i32*
  %t10 = add i32 %t24, 52
  %t11 = shl i32 %v21, 2
  %t12 = add i32 %t10, %t11
  %v29 = add i32 %t12, -12
  %t25 = inttoptr i32 %v29 to i32*
  %v30 = load i32, i32* %t25, align 1
  store i32 %v30, i32* %t26, align 1
  store i32 %v11, i32* %t25, align 1
  br label %common.ret
v31:
  %v32 = add i32 %v13, 65539
  %v33 = lshr i32 %v32, 16
  %v34 = add i32 %v33, -1
  %v35 = call i32 @llvm.ctlz.i32(i32 %v34, i1 false)
  %v36 = trunc i32 %v35 to i16
  %v37 = sub i16 32, %v36
  %t13 = zext i16 %v37 to i32
  %t14 = and i32 %t13, 31
  %t15 = shl i32 1, %t14
  %t16 = and i32 %t13, 32
  %t17 = icmp ne i32 %t16, 0
  %t18 = select i1 %t17, i32 0, i32 %t15
  %v41 = shl i32 %t18, 16
  %v42 = add i32 %v11, -4
  %v43 = add i32 %v42, %v41
  %t28 = inttoptr i32 %v43 to i32*
  %v45 = zext i16 %v37 to i32
  %t19 = add i32 %t24, 104
  %t20 = shl i32 %v45, 2
  %t21 = add i32 %t19, %t20
  %t27 = inttoptr i32 %t21 to i32*
  %v47 = load i32, i32* %t27, align 1
  store i32 %v47, i32* %t28, align 1
  store i32 %v11, i32* %t27, align 1
  br label %common.ret
}

define internal void @__funcs_on_exit() {
v0:
  %t4 = ptrtoint [4 x i8]* @head to i32
  %t5 = inttoptr i32 %t4 to i32*
  %t6 = ptrtoint [4 x i8]* @slot to i32
  %t7 = inttoptr i32 %t6 to i32*
  %v1 = load i32, i32* %t5, align 1
  %v2 = icmp eq i32 %v1, 0
  br i1 %v2, label %v28, label %v3
v3:
  %v4 = load i32, i32* %t7, align 1
  br label %v5
v5:
  %v6 = phi i32 [ %v1, %v3 ], [ %v26, %v24 ]
  %v7 = phi i32 [ %v4, %v3 ], [ 32, %v24 ]
  %v8 = add i32 %v7, -1
  store i32 %v8, i32* %t7, align 1
  %v9 = icmp sgt i32 %v7, 0
  br i1 %v9, label %v10, label %v24
v10:
  %v11 = phi i32 [ %v20, %v10 ], [ %v8, %v5 ]
  %v12 = phi i32 [ %v19, %v10 ], [ %v7, %v5 ]
  %v13 = load i32, i32* %t5, align 1
  %t0 = shl i32 %v12, 2
  %t1 = add i32 %v13, %t0
  %t8 = inttoptr i32 %t1 to i32*
  %v15 = load i32, i32* %t8, align 1
  %t10 = inttoptr i32 %v15 to void (i32)*
  %v16 = add i32 %v13, 132
  %t2 = shl i32 %v11, 2
  %t3 = add i32 %v16, %t2
  %t9 = inttoptr i32 %t3 to i32*
  %v18 = load i32, i32* %t9, align 1
  call void %t10(i32 %v18)
  %v19 = load i32, i32* %t7, align 1
  %v20 = add i32 %v19, -1
  store i32 %v20, i32* %t7, align 1
  %v21 = icmp sgt i32 %v19, 0
  br i1 %v21, label %v10, label %v22
v22:
  %v23 = load i32, i32* %t5, align 1
  br label %v24
v24:
  %v25 = phi i32 [ %v23, %v22 ], [ %v6, %v5 ]
  %t11 = inttoptr i32 %v25 to i32*
  %v26 = load i32, i32* %t11, align 1
  store i32 %v26, i32* %t5, align 1
  store i32 32, i32* %t7, align 1
  %v27 = icmp eq i32 %v26, 0
  br i1 %v27, label %v28, label %v5
v28:
  ret void
}

define internal i32 @__cxa_atexit(i32 %v0, i32 %v1, i32 %v2) {
v3:
  %t4 = ptrtoint [4 x i8]* @head to i32
  %t5 = inttoptr i32 %t4 to i32*
  %t6 = ptrtoint [260 x i8]* @builtin to i32
  %t7 = ptrtoint [4 x i8]* @slot to i32
  %t8 = inttoptr i32 %t7 to i32*
  %v4 = load i32, i32* %t5, align 1
  %v5 = icmp eq i32 %v4, 0
  br i1 %v5, label %v6, label %v7
v6:
  store i32 %t6, i32* %t5, align 1
  br label %v7
v7:
  %v8 = phi i32 [ %t6, %v6 ], [ %v4, %v3 ]
  %v9 = load i32, i32* %t8, align 1
  %v10 = icmp eq i32 %v9, 32
  br i1 %v10, label %v11, label %v15
v11:
  %v12 = call i32 @c.malloc.calloc.zigc(i32 260, i32 1)
  %t9 = inttoptr i32 %v12 to i32*
  %v13 = icmp eq i32 %v12, 0
  br i1 %v13, label %v23, label %v14
v14:
  store i32 %v8, i32* %t9, align 1
  store i32 %v12, i32* %t5, align 1
  br label %v15
v15:
  %v16 = phi i32 [ 0, %v14 ], [ %v9, %v7 ]
  %v17 = phi i32 [ %v12, %v14 ], [ %v8, %v7 ]
  %v18 = add i32 %v17, 4
  %t0 = shl i32 %v16, 2
  %t1 = add i32 %v18, %t0
  %t10 = inttoptr i32 %t1 to i32*
  store i32 %v0, i32* %t10, align 1
  %v20 = add i32 %v17, 132
  %t2 = shl i32 %v16, 2
  %t3 = add i32 %v20, %t2
  %t11 = inttoptr i32 %t3 to i32*
  store i32 %v1, i32* %t11, align 1
  %v22 = add i32 %v16, 1
  store i32 %v22, i32* %t8, align 1
  br label %v23
v23:
  %v24 = phi i32 [ 0, %v15 ], [ -1, %v11 ]
  ret i32 %v24
}

; Run: structs
; Each field has the largest alignment that divides both the original and its offset.
define void @copy(ptr %p, ptr %q) {
  %v = load volatile { i8, i32, i16, {}, i64 }, ptr %p, align 16
  store { i8, i32, i16, {}, i64 } %v, ptr %q, align 2
  ret void
}
; Then: %v.0 = load volatile i8, ptr %p, align 16
; Next: %_ = getelementptr i8, ptr %p, i32 4
; Next: %v.1 = load volatile i32, ptr %_, align 4
; Next: %_ = getelementptr i8, ptr %p, i32 8
; Next: %v.2 = load volatile i16, ptr %_, align 8
; Next: %_ = getelementptr i8, ptr %p, i32 16
; Next: %v.3 = load volatile i64, ptr %_, align 16
; Next: store i8 %v.0, ptr %q, align 2
; Then: store i64 %v.3, ptr %_, align 2

define void @packed(ptr %p) {
  store volatile <{ i8, [2 x i16] }> <{ i8 1, [2 x i16] [i16 2, i16 3] }>, ptr %p, align 4
  ret void
}
; Then: store volatile i8 1, ptr %p, align 4
; Next: %_ = getelementptr i8, ptr %p, i32 1
; Next: store volatile i16 2, ptr %_, align 1
; Next: %_ = getelementptr i8, ptr %p, i32 3
; Next: store volatile i16 3, ptr %_, align 1

; Edges and operands keep their order.
define i32 @order(i1 %c) {
entry:
  br i1 %c, label %left, label %join
left:
  br label %join
join:
  %v = phi { i32, i8 } [ { i32 1, i8 2 }, %left ], [ zeroinitializer, %entry ]
  %w = select i1 %c, { i32, i8 } %v, { i32, i8 } { i32 3, i8 4 }
  %r = extractvalue { i32, i8 } %w, 0
  ret i32 %r
}
; Then: %v.0 = phi i32 [ 1, %left ], [ 0, %entry ]
; Next: %w.0 = select i1 %c, i32 %v.0, i32 3
; Next: ret i32 %w.0

; A member that is an aggregate keeps all its fields.
define void @member(ptr %p) {
  %inner = extractvalue { i8, { i16, i32 } } { i8 1, { i16, i32 } { i16 2, i32 3 } }, 1
  store { i16, i32 } %inner, ptr %p
  ret void
}
; Then: store i16 2, ptr %p, align 4
; Then: store i32 3, ptr %_, align 4
; Never: extractvalue

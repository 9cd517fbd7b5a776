; Run: vectors
define void @double(ptr %p) {
  %x = load <2 x i32>, ptr %p
  %sum = add <2 x i32> %x, <i32 5, i32 0>
  %swapped = shufflevector <2 x i32> %sum, <2 x i32> poison, <2 x i32> <i32 1, i32 0>
  store <2 x i32> %swapped, ptr %p
  ret void
}
; Then: %sum.0 = add i32 %x.0, 5
; Next: store i32 %x.1, ptr %p, align 8
; Then: store i32 %sum.0, ptr %_, align 4
; Never: <2 x

; Run: intrinsics
define i32 @lower(i32 %x, i32 %y) {
  call void @llvm.assume(i1 true)
  %low = call i32 @llvm.umin(i32 %x, i32 %y)
  %rotated = call i32 @llvm.fshl(i32 %low, i32 %low, i32 40)
  ret i32 %rotated
}
; Then: %_ = icmp ult i32 %x, %y
; Next: %low = select i1 %_, i32 %x, i32 %y
; Next: %_ = shl i32 %low, 8
; Next: %_ = lshr i32 %low, 24
; Next: %rotated = or i32 %_, %_

define float @sine(float %x) {
  %y = call float @llvm.sin(float %x)
  ret float %y
}
; Then: %y = call float @sinf(float %x)
; Never: @llvm.

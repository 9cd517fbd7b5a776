; Run: integers
target triple = "x86_64-linux-gnu"
; Every x86_fp80 is an fp128 too, whose bits are simpler to take apart.
define i128 @clamp(x86_fp80 %x) {
  %r = call i128 @llvm.fptosi.sat(x86_fp80 %x)
  ret i128 %r
}
; Then: %_ = fpext x86_fp80 %x to fp128
; Never: @llvm.fptosi.sat

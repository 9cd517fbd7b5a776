; Run: structs integers
define void @copy(ptr %p, ptr %q) !dbg !2 {
  %v = load { i8, i64 }, ptr %p, !dbg !3
  store { i8, i64 } %v, ptr %q, !dbg !4
  ret void
}
; Then: %v.0 = load i8, ptr %p, align 8, !dbg !4
; Then: %_ = load i32, ptr %_, align 8, !dbg !4
; Then: %_ = load i32, ptr %_, align 4, !dbg !4
; Then: store i8 %v.0, ptr %q, align 8, !dbg !5
; Then: store i32 %_, ptr %_, align 4, !dbg !5
; Then: !4 = !DILocation(line: 11, scope: !3)
; Next: !5 = !DILocation(line: 12, scope: !3)

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!5}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: LineTablesOnly)
!1 = !DIFile(filename: "copy.c", directory: "")
!2 = distinct !DISubprogram(name: "copy", file: !1, unit: !0, spFlags: DISPFlagDefinition)
!3 = !DILocation(line: 11, scope: !2)
!4 = !DILocation(line: 12, scope: !2)
!5 = !{i32 2, !"Debug Info Version", i32 3}

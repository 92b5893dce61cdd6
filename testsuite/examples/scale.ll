; The function that docs/inspecting.md follows through the back end.

define i64 @scale(i64 %value, i64 %factor, i1 %wanted) {
entry:
  %product = mul i64 %value, %factor
  br i1 %wanted, label %adjust, label %done

adjust:
  %sum = add i64 %product, 7
  br label %done

done:
  %result = phi i64 [ %sum, %adjust ], [ %value, %entry ]
  ret i64 %result
}

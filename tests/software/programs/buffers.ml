(* Allocates through the runtime's C functions in many sizes, and collects while their OCaml callers
   are on the stack. The collector looks up each return address that it meets. *)
open Bigarray

let[@inline never] fill size =
  let array = Genarray.create int8_unsigned c_layout [| size |] in
  Genarray.fill array (size land 255);
  Gc.minor ();
  Genarray.get array [| size - 1 |]

let () =
  let sum = ref 0 in
  for round = 1 to 20_000 do
    sum := !sum + fill (16 + (round * 37 mod 3000))
  done;
  Printf.printf "%d\n" !sum

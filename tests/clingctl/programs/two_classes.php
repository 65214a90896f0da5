<?php
// Two classes of one size.
class Apple { public $pips = 5; }
class P { public $q = "q"; }
for ($i = 0; $i < 2000; $i++) {
    new Apple;
    new P;
}

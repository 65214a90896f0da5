<?php
// usage: many_types.php TEXT. Goes through a text with as many kinds of object as it can.

class Word { function __construct(public $text, public $place) {} }
class Name { function __construct(public $first, public $last) {} }
class Sentence { function __construct(public $words, public $length, public $line) {} }
class Heading { function __construct(public $words, public $level, public $line) {} }
class Stack extends SplStack {}
class Index extends ArrayObject {}
class Deadline extends DateTimeImmutable {}
class EmptyLine extends RuntimeException {}

function classes($words)
{
    $objects = [];
    foreach ($words as $i => $word)
        $objects[] = strlen($word) % 3 ? new Word($word, $i) : new Name(ucfirst($word), $words[0]);
    $line = count($words) % 2 ? new Sentence($objects, 1, 2) : new Heading($objects, 1, 2);
    $anonymous = new class($line) { function __construct(public $inner) {} };
    $copies = [array_map(fn($object) => clone $object, $objects), unserialize(serialize($line))];
    return [json_decode(json_encode($copies)), (object)$words, WeakReference::create($anonymous)];
}

function containers($words)
{
    $sizes = [];
    foreach ([SplQueue::class, SplStack::class, Stack::class, SplDoublyLinkedList::class] as $class) {
        $list = new $class;
        array_map($list->push(...), $words);
        $sizes[] = count(clone $list);
    }
    foreach ([SplMinHeap::class, SplMaxHeap::class] as $class) {
        $heap = new $class;
        array_map($heap->insert(...), $words);
        $sizes[] = $heap->top();
    }
    foreach ([ArrayObject::class, ArrayIterator::class, Index::class] as $class)
        $sizes[] = iterator_count(new $class($words));
    $seen = new SplObjectStorage;
    $seen[new stdClass] = SplFixedArray::fromArray($words);
    return [$sizes, count($seen)];
}

function iterators($words)
{
    $each = function () use ($words) { yield from $words; };
    $long = new CallbackFilterIterator($each(), fn($word) => strlen($word) > 3);
    $sizes = [iterator_count(new LimitIterator($long, 0, 5))];
    foreach ([IteratorIterator::class, CachingIterator::class, NoRewindIterator::class] as $class)
        $sizes[] = iterator_count(new $class($each()));
    $sizes[] = iterator_count(new RecursiveIteratorIterator(new RecursiveArrayIterator([$words])));
    return $sizes;
}

function errors($words)
{
    $attempts = [
        fn() => throw new EmptyLine($words[0]),
        fn() => throw new LogicException($words[0]),
        fn() => intdiv(1, 0),
        fn() => strlen($words),
        fn() => json_decode($words[0] . '{', flags: JSON_THROW_ON_ERROR),
    ];
    $names = [];
    foreach ($attempts as $attempt) {
        try {
            $attempt();
        } catch (Throwable $error) {
            $names[] = $error::class;
        }
    }
    return $names;
}

function values($words)
{
    $results = [];
    foreach ([DateTime::class, DateTimeImmutable::class, Deadline::class] as $class) {
        $day = new $class('2000-01-01', new DateTimeZone('UTC'));
        $results[] = $day->add(new DateInterval('P' . count($words) . 'D'))->format('D');
    }
    $results[] = (new ReflectionClass(Word::class))->getConstructor()->getParameters()[0]->name;
    $results[] = (new ReflectionProperty(Name::class, 'last'))->name;
    $results[] = (new SplFileInfo("$words[0].txt"))->getExtension();
    return [$results, preg_split('/[aeiou]+/', implode(' ', $words)), array_count_values($words)];
}

$digest = hash_init('md5');
foreach (file($argv[1], FILE_IGNORE_NEW_LINES | FILE_SKIP_EMPTY_LINES) as $line)
    foreach (['classes', 'containers', 'iterators', 'errors', 'values'] as $step)
        hash_update($digest, json_encode($step(explode(' ', $line))));
echo hash_final($digest), "\n";

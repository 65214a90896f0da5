import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Random;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.zip.Deflater;

/** Threads make garbage and call native code that allocates, while collections walk their stacks. */
public class Garbage {
    static final int THREADS = 4;
    static final int ROUNDS = 400;

    static int compressedSize(byte[] data) {
        Deflater deflater = new Deflater();
        deflater.setInput(data);
        deflater.finish();
        int size = deflater.deflate(ByteBuffer.allocateDirect(2 * data.length + 64));
        deflater.end();
        return size;
    }

    /** HotSpot finds a null reference by catching the SIGSEGV that its use raises. */
    static int lengthOrZero(int[] array) {
        try {
            return array.length;
        } catch (NullPointerException expected) {
            return 0;
        }
    }

    static int recurse(int depth) {
        return recurse(depth + 1) + 1;
    }

    /** It finds the end of a stack in the same way. */
    static boolean overflowIsCaught() {
        try {
            return recurse(0) < 0;
        } catch (StackOverflowError expected) {
            return true;
        }
    }

    static String work(int seed) {
        Random random = new Random(seed);
        TreeMap<Integer, int[]> kept = new TreeMap<>();
        long sum = 0;
        for (int round = 0; round < ROUNDS; round++) {
            for (int i = 0; i < 100; i++) {
                kept.put(random.nextInt(1000), new int[random.nextInt(1000)]);
                sum += lengthOrZero(kept.get(random.nextInt(1100)));
            }
            sum += compressedSize(Long.toString(sum).repeat(1 + round).getBytes());
            if (round % 100 == 0)
                System.gc();
        }
        return sum + " " + overflowIsCaught();
    }

    public static void main(String[] arguments) throws InterruptedException {
        String[] results = new String[THREADS];
        Thread[] threads = IntStream.range(0, THREADS)
                               .mapToObj(i -> new Thread(() -> results[i] = work(i)))
                               .toArray(Thread[]::new);
        for (Thread thread : threads)
            thread.start();
        for (Thread thread : threads)
            thread.join();
        if (Arrays.asList(results).contains(null))
            System.exit(1);
        System.out.println(String.join("\n", results));
    }
}

# Fibers allocate, switch stacks in the middle of C functions, leave by exceptions and throw
# (both longjmp), or are dropped unfinished for the collector to take.
require "digest/sha2" # loading it lazily is a race between threads, on glibc too

def generator(random)
  Fiber.new do
    loop do
      text = Array.new(1 + random.rand(40)) { random.rand(1 << 30).to_s(36) }.join(" ")
      Fiber.yield(text.gsub(/\w{6}/) { |word| word.start_with?("a") ? Fiber.yield(word) : word * 9 })
      Fiber.yield(catch(:found) { text.split.sort_by { |word| throw(:found, word * 30) } })
      begin
        Integer(text + "!")
      rescue ArgumentError => error
        Fiber.yield(error.message)
      end
    end
  end
end

def work(seed)
  random = Random.new(seed)
  digest = Digest::SHA256.new
  fibers = Array.new(50) { generator(random) }
  2000.times do |round|
    digest << fibers.sample(random: random).resume
    fibers[random.rand(fibers.size)] = generator(random) if round % 10 == 0
    GC.start if round % 500 == 0
  end
  digest.hexdigest
end

puts Array.new(3) { |seed| Thread.new { work(seed) } }.map(&:value)

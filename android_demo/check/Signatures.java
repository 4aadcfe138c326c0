import java.io.FileOutputStream;
import java.io.IOException;
import java.util.Collections;
import java.util.HashSet;
import java.util.Set;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import java.util.zip.ZipOutputStream;
import jdk.internal.org.objectweb.asm.AnnotationVisitor;
import jdk.internal.org.objectweb.asm.ClassReader;
import jdk.internal.org.objectweb.asm.ClassVisitor;
import jdk.internal.org.objectweb.asm.ClassWriter;
import jdk.internal.org.objectweb.asm.FieldVisitor;
import jdk.internal.org.objectweb.asm.MethodVisitor;
import jdk.internal.org.objectweb.asm.Opcodes;

/**
 * {@code Signatures OUTPUT PATTERN JAR...} copies the entries that match, without their methods'
 * bodies. That is the form of an SDK's android.jar, and the Android Gradle Plugin relies on it.
 */
public class Signatures {
  public static void main(String[] arguments) throws IOException {
    try (ZipOutputStream output = new ZipOutputStream(new FileOutputStream(arguments[0]))) {
      output.setLevel(0);
      Set<String> seen = new HashSet<>();
      for (int i = 2; i < arguments.length; i++) {
        try (ZipFile jar = new ZipFile(arguments[i])) {
          for (ZipEntry entry : Collections.list(jar.entries())) {
            if (!entry.isDirectory()
                && entry.getName().matches(arguments[1])
                && seen.add(entry.getName())) {
              byte[] bytes = jar.getInputStream(entry).readAllBytes();
              output.putNextEntry(new ZipEntry(entry.getName()));
              output.write(entry.getName().endsWith(".class") ? strip(bytes) : bytes);
            }
          }
        }
      }
    }
  }

  /** R8 refuses a member whose type is not in the jar. */
  private static boolean isApi(int access, String type) {
    return (access & (Opcodes.ACC_PUBLIC | Opcodes.ACC_PROTECTED)) != 0
        && !type.contains("Lcom/android/internal/");
  }

  private static byte[] strip(byte[] bytes) {
    ClassWriter writer = new ClassWriter(ClassWriter.COMPUTE_MAXS);
    ClassVisitor stripper =
        new ClassVisitor(Opcodes.ASM9, writer) {
          @Override
          public AnnotationVisitor visitAnnotation(String type, boolean visible) {
            return type.startsWith("Ljava/") ? super.visitAnnotation(type, visible) : null;
          }

          @Override
          public FieldVisitor visitField(
              int access, String name, String type, String signature, Object value) {
            return isApi(access, type)
                ? super.visitField(access, name, type, signature, value)
                : null;
          }

          @Override
          public MethodVisitor visitMethod(
              int access, String name, String type, String signature, String[] thrown) {
            if (isApi(access, type)) {
              MethodVisitor method = super.visitMethod(access, name, type, signature, thrown);
              if ((access & (Opcodes.ACC_ABSTRACT | Opcodes.ACC_NATIVE)) == 0) {
                method.visitTypeInsn(Opcodes.NEW, "java/lang/RuntimeException");
                method.visitInsn(Opcodes.DUP);
                method.visitLdcInsn("Stub!");
                method.visitMethodInsn(
                    Opcodes.INVOKESPECIAL,
                    "java/lang/RuntimeException",
                    "<init>",
                    "(Ljava/lang/String;)V",
                    false);
                method.visitInsn(Opcodes.ATHROW);
                method.visitMaxs(0, 0);
              }
            }
            return null;
          }
        };
    new ClassReader(bytes).accept(stripper, ClassReader.SKIP_CODE);
    return writer.toByteArray();
  }
}
